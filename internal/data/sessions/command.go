package sessions

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// ShortID is how much of a conversation's id is shown, and enough to name it.
	ShortID = 8
	// listedInChat is how many conversations, or files, /delete lists.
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
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(args, "`", " ")))
	switch {
	case t.Group && t.Role != turn.Owner:
		return "", turn.Notice("Others have written here too, so only the owner can delete these conversations.")
	case len(words) == 0:
		return k.listInChat(t.Session)
	case words[0] != "this":
		if order.Conversation, err = k.Find(t.Session, words[0]); err != nil {
			return "", err
		}
	}
	choice := strings.Join(words[1:], " ")
	if choice == "all" {
		return k.Delete(order)
	} else if choice != "" && choice != "keep" {
		return "", turn.Notice("Nothing was deleted. After the conversation, write `all` to erase the files that were sent in it too, or `keep` to spare them.")
	}
	files, err := k.sentFiles(order)
	switch {
	case err != nil:
		return "", err
	case len(files) == 0:
		return k.Delete(order)
	case choice == "" || !k.canKeepFiles():
		return k.askAboutFiles(words[0], files), nil
	}
	order.KeepFiles = true
	report, err := k.Delete(order)
	if err != nil {
		return "", err
	}
	return report + " The files that were sent in it are kept, and /files lists them.", nil
}

// canKeepFiles is false where files are a part of their conversation.
func (k *Keeper) canKeepFiles() bool { return k.Files.Kind != backend.State }

// askAboutFiles names the files that would go with a conversation, and the ways to go on.
func (k *Keeper) askAboutFiles(which string, files []string) string {
	text := "Nothing is deleted yet. These files were sent in that conversation:\n"
	for _, name := range files[:min(len(files), listedInChat)] {
		text += "\n- " + markdown.Literal(path.Base(name))
	}
	if more := len(files) - listedInChat; more > 0 {
		text += fmt.Sprintf("\n- and %d more", more)
	}
	text += "\n\n`/delete " + which + " all` erases them with it, for good."
	if !k.canKeepFiles() {
		return text + " They are stored in the conversation, so they cannot be kept without it."
	}
	return text + " `/delete " + which + " keep` deletes the conversation and keeps them."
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
	return text.String() + "\n`/delete ID` or `/delete this` deletes one, and asks first if files were sent in it. That cannot be undone.", nil
}
