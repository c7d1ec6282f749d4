package mattermost

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

const maxPressBytes = 64 << 10

// withButtons is a bot whose gateway the server can call, which is how a press arrives.
type withButtons struct{ *Bot }

// ShowsButtons implements [chat.Keypad].
func (withButtons) ShowsButtons() {}

type keypad struct {
	Actions []action `json:"actions"`
}

type action struct {
	// ID is letters and digits, since it is part of a route.
	ID          string `json:"id"`
	Type        string `json:"type"`
	Label       string `json:"name"`
	Integration struct {
		URL     string  `json:"url"`
		Context meaning `json:"context"`
	} `json:"integration"`
}

// A meaning is what a button stands for. The server shows it to no client, and returns it with
// each press. Since the server signs nothing, knowing the Proof is what tells it from others.
type meaning struct {
	Command string `json:"command"`
	Thread  string `json:"thread"`
	Proof   string `json:"proof"`
}

func (b *Bot) proof(room string, m meaning) string {
	mac := hmac.New(sha256.New, []byte(b.api.token))
	_, _ = fmt.Fprintf(mac, "button %q %q %q", room, m.Thread, m.Command)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func (b *Bot) keypad(room, thread string, buttons []chat.Button) (k keypad) {
	for i, button := range buttons {
		a := action{ID: fmt.Sprint("button", i), Type: "button", Label: button.Label}
		m := meaning{Command: button.Command, Thread: thread}
		m.Proof = b.proof(room, m)
		a.Integration.URL, a.Integration.Context = b.callback, m
		k.Actions = append(k.Actions, a)
	}
	return k
}

// ServeWebhook implements [chat.Webhook].
func (b withButtons) ServeWebhook(w http.ResponseWriter, r *http.Request, receive chat.Receiver) {
	var press struct {
		User    string  `json:"user_id"`
		Room    string  `json:"channel_id"`
		Trigger string  `json:"trigger_id"`
		Meaning meaning `json:"context"`
	}
	err := decode(http.MaxBytesReader(w, r.Body, maxPressBytes), &press)
	if err != nil || !hmac.Equal([]byte(press.Meaning.Proof), []byte(b.proof(press.Room, press.Meaning))) || !anID().MatchString(press.User) {
		http.Error(w, "That is no press of a button of this bot's.", http.StatusUnauthorized)
		return
	}
	m, err := b.from(r.Context(), press.Room, press.User)
	if err == nil {
		m.ID = fmt.Sprintf("press:%x", sha256.Sum256([]byte(press.Trigger+press.User+press.Meaning.Proof)))
		m.Text, m.Address.Thread, m.Time, m.Mentioned = press.Meaning.Command, press.Meaning.Thread, time.Now(), true
		err = receive(r.Context(), m)
	}
	if err != nil {
		http.Error(w, "The press was not stored. Press again.", http.StatusServiceUnavailable)
		return
	}
	codec.Respond(w, http.StatusOK, struct{}{})
}
