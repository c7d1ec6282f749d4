package secrets

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// maxSecretBytes is far above any password, key or address of a feed.
const maxSecretBytes = 8 << 10

// Intercept takes a message that answers a prompt, or that may hold a secret which was meant for one.
func (k *Keeper) Intercept(req *turn.Request, m chat.Message, remove func() bool) (bool, error) {
	if !k.prompts.some.Load() {
		return false, nil
	}
	all, err := stored.GetOrReset(k.env.DB.Reader)
	if err != nil {
		return false, err
	}
	all = slices.DeleteFunc(all, func(p prompt) bool { return !p.hears(req) })
	if len(all) == 0 {
		return false, nil
	}
	p := all[len(all)-1]
	if p.State == cancelled || p.State == used && !m.Edited {
		return false, nil
	}
	// A redelivery must not answer a later prompt.
	if seen, err := k.env.DB.Seen(req.Run()); seen || err != nil {
		return true, err
	}
	req.Content = turn.Content{}
	secret, fault := secretIn(m.Text)
	cancels := slices.Contains([]string{"cancel", "/cancel", "stop"}, strings.ToLower(strings.Trim(m.Text, " \n.!")))
	var cleanup string
	if p.State != lapsed && p.State != used && !cancels && m.Text != "" {
		cleanup = clearAway(req, remove)
	}
	return true, k.env.DB.Update(func(tx *store.Tx) error {
		// The prompt may have ended while the chat was deleting the message.
		reply := unreadLate
		err := k.prompts.each(tx, func(now *prompt) error {
			switch {
			case now.Key != p.Key:
			case now.State == used:
				reply = "I have not read that edit, in case it holds the secret. If it does not, send it as a new message."
			case now.State == trying:
				reply = "I am still trying what you sent before, so I have not read this. " + cleanup
			case cancels:
				reply = "Cancelled."
				return now.end(tx, cancelled)
			case now.State != waiting || !time.Now().Before(now.Until):
				return now.end(tx, cancelled)
			case fault != "":
				reply = fault + " " + cleanup
			default:
				reply = "I have it. " + cleanup
				return k.take(tx, now, secret)
			}
			return nil
		})
		return errors.Join(err, tx.Answer(req, turn.Done, strings.TrimSpace(reply)))
	})
}

const unreadLate = "I am no longer waiting for a secret, and have not read this message in case it is one. If it is, delete it, and ask me to start again. If not, send it once more."

// take hands a secret to the turn that waits for it.
func (k *Keeper) take(tx *store.Tx, p *prompt, secret string) error {
	k.env.Secrets.Add(secret)
	k.prompts.answers.Store(p.Key, secret)
	return errors.Join(p.end(tx, trying), tx.Audit(store.AuditRecord{Kind: "secret.given", Who: p.User, Session: p.Session, What: p.What}))
}

// clearAway deletes a message from its chat, or says that its sender should.
func clearAway(req *turn.Request, remove func() bool) string {
	switch {
	case !req.HasChat():
		return "Your screen may still show it."
	case remove():
		return "I have deleted your message."
	}
	return deleteAdvice
}

var (
	// appPassword is how Google shows one.
	appPassword = lazy.Regexp(`^\w{4}( \w{4}){3}$`)
	quoted      = lazy.Regexp("^[\"“„«`](.+)[\"”“»`]$")
)

// secretIn returns the secret that a message is, or why it is not taken for one. A sentence is
// far more likely a question, which must not be sent to a server as a password.
func secretIn(text string) (secret, fault string) {
	text = strings.TrimSpace(text)
	inQuotes := quoted().FindStringSubmatch(text)
	switch {
	case text == "":
		return "", "I am waiting for the secret as text. Say cancel to stop."
	case len(text) > maxSecretBytes:
		return "", fmt.Sprintf("That is longer than %d KiB, so I have not taken it. Send only the secret, or say cancel.", maxSecretBytes>>10)
	case inQuotes != nil:
		return inQuotes[1], ""
	case strings.ContainsFunc(text, unicode.IsSpace) && !appPassword().MatchString(text):
		return "", "I am waiting for the secret alone, so I have not read this. If it has spaces, put it in quotes. To talk about something else, say cancel."
	}
	return text, ""
}
