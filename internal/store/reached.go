package store

import "github.com/chela-agent/chela/internal/chat"

// EverDelivered reports whether a chat has confirmed any reply that is still remembered.
func (r Reader) EverDelivered(to chat.Address) (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM inbox WHERE delivered_to = ?)`, to.Channel+":"+to.Chat)
}
