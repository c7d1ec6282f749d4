package matrix

import (
	"context"
	"strings"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/chat"
)

// handleOf names an event with its room, since a chat can move to another.
func handleOf(room id.RoomID, e id.EventID) chat.MessageID {
	return chat.MessageID(room.String() + " " + e.String())
}

func locateMessage(message chat.MessageID) (id.RoomID, id.EventID) {
	room, e, _ := strings.Cut(string(message), " ")
	return id.RoomID(room), id.EventID(e)
}

// React implements [chat.Reactor]. As in Matrix's clients, a reaction is not encrypted.
func (b *Bot) React(ctx context.Context, _ chat.Address, message chat.MessageID, emoji string, remove bool) error {
	room, target := locateMessage(message)
	own, err := b.reaction(ctx, room, target, emoji)
	switch {
	case err != nil:
	case remove && own != "":
		_, err = b.api.RedactEvent(ctx, room, own)
	case !remove && own == "":
		_, err = b.api.SendReaction(ctx, room, target, emoji)
	}
	return classify(err)
}

// reaction returns the event by which the bot has put an emoji on a message, or "".
func (b *Bot) reaction(ctx context.Context, room id.RoomID, target id.EventID, emoji string) (id.EventID, error) {
	if err := b.identify(ctx); err != nil {
		return "", err
	}
	for query := (mautrix.ReqGetRelations{RelationType: event.RelAnnotation, Limit: 100}); ; {
		page, err := b.api.GetRelations(ctx, room, target, &query)
		if err != nil {
			return "", err
		}
		for _, e := range page.Chunk {
			if e.Sender == b.me() && e.Content.ParseRaw(event.EventReaction) == nil && e.Content.AsReaction().RelatesTo.Key == emoji {
				return e.ID, nil
			}
		}
		if query.From = page.NextBatch; query.From == "" {
			return "", nil
		}
	}
}
