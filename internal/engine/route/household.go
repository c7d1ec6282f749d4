package route

import (
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// InHousehold reports whether the sender of some work is let in by name: in a direct chat, or by
// a token or a device. A stranger whom an open policy admits is not, nor is someone who is
// heard only in groups, a webhook, or a user of a program that embeds Chela.
func (r *Routes) InHousehold(db store.Reader, by *turn.Authority) (bool, error) {
	if account := r.Account(by.Address); account != nil {
		return account.LetsInByName(db, by.Sender)
	}
	return by.Role == turn.Owner || by.Address.Channel == turn.APIChannel && by.Sender.ID != turn.WebhookSender, nil
}
