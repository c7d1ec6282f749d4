package telegram

import (
	"context"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/chela-agent/chela/internal/chat"
)

// React implements [chat.Reactor]. A bot has one reaction on a message, out of a list of Telegram's.
func (b *Bot) React(ctx context.Context, to chat.Address, message chat.MessageID, emoji string, remove bool) error {
	id, number, err := locateMessage(to, message)
	if err != nil {
		return err
	}
	reactions := []gotgbot.ReactionType{}
	if !remove {
		// Telegram's list has its emojis without the mark that asks for colour.
		reactions = append(reactions, gotgbot.ReactionTypeEmoji{Emoji: strings.ReplaceAll(emoji, "\uFE0F", "")})
	}
	_, err = call[bool](ctx, b, "setMessageReaction", params{"chat_id": id, "message_id": number, "reaction": reactions}, nil)
	return err
}
