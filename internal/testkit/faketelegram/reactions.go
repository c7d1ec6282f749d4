package faketelegram

import (
	"net/http"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
)

// someReactions are a part of those that Telegram allows, as it spells them.
const someReactions = "👍 👎 ❤ 🔥 🎉 🙏 👌 👀"

func (s *Server) react(w http.ResponseWriter, r *http.Request) {
	var given []struct {
		Type  string `json:"type"`
		Emoji string `json:"emoji"`
	}
	err := codec.Unmarshal([]byte(r.FormValue("reaction")), &given)
	if err != nil || len(given) > 1 || len(given) == 1 && (given[0].Type != "emoji" || !slices.Contains(strings.Fields(someReactions), given[0].Emoji)) {
		Fail(w, http.StatusBadRequest, "Bad Request: REACTION_INVALID")
		return
	}
	s.change(func() {
		if s.reactions == nil {
			s.reactions = map[int64]string{}
		}
		if delete(s.reactions, number(r, "message_id")); len(given) > 0 {
			s.reactions[number(r, "message_id")] = given[0].Emoji
		}
	})
	succeed(w, "true")
}

// Reactions returns the bot's emojis on a message.
func (s *Server) Reactions(message int64) (emojis []string) {
	s.change(func() { emojis = strings.Fields(s.reactions[message]) })
	return emojis
}
