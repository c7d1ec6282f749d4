package secrets

import (
	"fmt"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

const (
	// holdMinutes is how long an owner has to keep a key.
	holdMinutes = 15
	// maxHeld is how many keys of one message can be kept.
	maxHeld = 20
)

const deleteAdvice = "Delete your message, since this chat still has it."

// Taken returns what the sender of a message is told of the keys that were taken out of it.
// An owner's are held in memory, for /secret.
func (k *Keeper) Taken(req *turn.Request, keys []string) string {
	what, it, names := "what looks like a key", "it", "NAME"
	if len(keys) > 1 {
		what, it, names = fmt.Sprintf("what look like %d keys", len(keys)), "them", "NAME1 NAME2 …"
	}
	text := fmt.Sprintf("I took %s out of your message. The model does not see %s, and I have not stored %[2]s.", what, it)
	if req.Delivers() {
		text += " " + deleteAdvice
	}
	if req.Role != turn.Owner || len(keys) > maxHeld {
		return text
	}
	k.pasted.hold(req.User(), keys)
	if !k.env.Serving { // The process may end with its answer.
		return text + fmt.Sprintf(" To keep %s, send `/secret keep %s` with %[1]s after that.", it, names)
	}
	return text + fmt.Sprintf(" To keep %s, send `/secret keep %s` within %d minutes.", it, names, holdMinutes)
}

// pasted holds the keys of each owner's last message that had any.
type pasted struct {
	mu     sync.Mutex
	byUser map[string]*paste
}

type paste struct {
	keys   []string
	expiry *time.Timer
}

func (p *pasted) hold(user string, keys []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.byUser[user]; last != nil {
		last.expiry.Stop()
	}
	held := &paste{keys: keys}
	held.expiry = time.AfterFunc(holdMinutes*time.Minute, func() { p.drop(user, held) })
	p.byUser[user] = held
}

// of returns what is held for a user, or nil.
func (p *pasted) of(user string) *paste {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byUser[user]
}

// drop forgets a paste, but not a newer one that has taken its place.
func (p *pasted) drop(user string, held *paste) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held.expiry.Stop()
	if p.byUser[user] == held {
		delete(p.byUser, user)
	}
}

func (p *pasted) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, held := range p.byUser {
		held.expiry.Stop()
	}
	clear(p.byUser)
	return nil
}
