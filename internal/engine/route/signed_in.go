package route

import (
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// SignedIn returns what the person of a browser's token is in their direct chat now. It has no role
// if they are no longer let in by name, if the chat has become another person's, or if its channel is off.
func (r *Routes) SignedIn(db store.Reader, p store.TokenPerson) (turn.Authority, error) {
	account := r.Account(p.Chat)
	if account == nil {
		return turn.Authority{}, nil
	}
	req, err := r.Route(db, account, chat.Message{Address: p.Chat, Sender: p.Sender})
	if err != nil || req.User() != p.User {
		return turn.Authority{}, err
	}
	if inside, err := r.InHousehold(db, req.Authority); !inside {
		return turn.Authority{}, err
	}
	req.Admission.Session = req.Session
	return req.Authority, nil
}
