package faketelegram

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
)

// Settings are what the bot has told Telegram about itself.
type Settings struct {
	Webhook, Secret string
	Menu            []string
}

// Settings returns them.
func (s *Server) Settings() (settings Settings) {
	s.change(func() { settings = s.settings })
	return settings
}

var commandName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

func (s *Server) setMenu(w http.ResponseWriter, r *http.Request) {
	var commands []struct {
		Command     string `json:"command"`
		Description string `json:"description"`
	}
	valid := codec.Unmarshal([]byte(r.FormValue("commands")), &commands) == nil && len(commands) <= 100
	var menu []string
	for _, c := range commands {
		valid = valid && commandName.MatchString(c.Command) && c.Description != "" && len([]rune(c.Description)) <= 256
		menu = append(menu, c.Command)
	}
	if !valid {
		Fail(w, http.StatusBadRequest, "Bad Request: BOT_COMMAND_INVALID")
		return
	}
	s.change(func() { s.settings.Menu = menu })
	succeed(w, "true")
}

// setWebhook removes the webhook if the request names none.
func (s *Server) setWebhook(w http.ResponseWriter, r *http.Request) {
	if url := r.FormValue("url"); url != "" && !strings.HasPrefix(url, "https://") {
		Fail(w, http.StatusBadRequest, "Bad Request: bad webhook: An HTTPS URL must be provided for webhook")
		return
	}
	s.change(func() { s.settings.Webhook, s.settings.Secret = r.FormValue("url"), r.FormValue("secret_token") })
	succeed(w, "true")
}
