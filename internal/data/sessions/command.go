package sessions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// ShortID is how much of a conversation's id is shown, and enough to name it.
	ShortID = 8
	// listedInChat is how many conversations /delete lists.
	listedInChat = 20
)

// A Summary tells one conversation of a session from the others.
type Summary struct {
	ID       string    `json:"id"`
	Started  time.Time `json:"startedAt"`
	Messages int       `json:"messages"`
	// Opening is the start of its first message.
	Opening string `json:"opening"`
	Current bool   `json:"current"`
}

// Summaries lists a session's conversations that have messages, the newest first.
func (k *Keeper) Summaries(key turn.SessionKey, limit int) (list []Summary, err error) {
	all, err := k.DB.Conversations(key)
	current, currentErr := k.DB.CurrentConversation(key)
	if !errors.Is(currentErr, store.ErrNotFound) {
		err = errors.Join(err, currentErr)
	}
	for _, c := range slices.Backward(all) {
		if err != nil || len(list) == limit {
			break
		}
		first, firstErr := k.DB.FirstEntry(c.ID)
		if errors.Is(firstErr, store.ErrNotFound) {
			continue
		}
		count, countErr := k.DB.CountEntries(c.ID)
		err = errors.Join(firstErr, countErr)
		list = append(list, Summary{c.UUID, c.Created, count, textfile.Excerpt(transcript.Words(first.Message), 60), c.ID == current.ID})
	}
	return list, err
}

// Find returns the conversation of a session whose id starts with id.
func (k *Keeper) Find(key turn.SessionKey, id string) (turn.ConversationID, error) {
	all, err := k.DB.Conversations(key)
	if err != nil {
		return 0, err
	}
	all = slices.DeleteFunc(all, func(c store.Conversation) bool { return !strings.HasPrefix(c.UUID, strings.ToLower(id)) })
	if len(id) < ShortID || len(all) != 1 {
		return 0, turn.Notice(fmt.Sprintf("%q names no one conversation of this session. Give %d or more characters of an id that /delete or `chela sessions conversations` lists.", textfile.Excerpt(id, 40), ShortID))
	}
	return all[0].ID, nil
}

func (k *Keeper) deleteCommand(ctx context.Context, args string) (_ string, err error) {
	t := turn.From(ctx)
	order := Order{Session: t.Session, Conversation: t.Claim.Conversation, Who: t.User(), Run: t.Claim.Run}
	switch args = strings.Trim(args, "` \n"); {
	case t.Group && t.Role != turn.Owner:
		return "", turn.Notice("Others have written here too, so only the owner can delete these conversations.")
	case args == "":
		return k.listInChat(t.Session)
	case !strings.EqualFold(args, "this"):
		if order.Conversation, err = k.Find(t.Session, args); err != nil {
			return "", err
		}
	}
	return k.Delete(order)
}

func (k *Keeper) listInChat(key turn.SessionKey) (string, error) {
	list, err := k.Summaries(key, listedInChat)
	if err != nil || len(list) == 0 {
		return "There is no conversation here to delete.", err
	}
	var text strings.Builder
	for _, s := range list {
		when := s.Started.In(k.Env.Zone).Format(time.DateOnly)
		if s.Current {
			when = "this one"
		}
		fmt.Fprintf(&text, "- `%.*s`, %s: %s\n", ShortID, s.ID, when, markdown.Literal(s.Opening))
	}
	return text.String() + "\n`/delete ID` or `/delete this` deletes one with the files that were sent in it. That cannot be undone.", nil
}
