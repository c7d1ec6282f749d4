package secrets

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// promptMinutes is how long a person has to give a secret.
	promptMinutes = 15
	promptLife    = promptMinutes * time.Minute
	// guardLife is how long a secret that comes too late is still kept from the model.
	guardLife = 24 * time.Hour
)

type promptState string

const (
	waiting promptState = "waiting"
	// trying says that the answer has come, and its turn is at work on it.
	trying promptState = "trying"
	// lapsed says that the prompt has ended in a way that its person may not have seen.
	lapsed    promptState = "lapsed"
	cancelled promptState = "cancelled"
	used      promptState = "used"
)

// A prompt is Chela's question for a secret. The answer is never stored with it.
type prompt struct {
	Key     string          `json:"key"`
	User    string          `json:"user"`
	Run     turn.RunID      `json:"run"`
	Session turn.SessionKey `json:"session"`
	Chat    chat.Address    `json:"chat"`
	What    string          `json:"what"`
	// Page is the hash of the code in the link to its page.
	Page  string      `json:"page"`
	State promptState `json:"state"`
	Until time.Time   `json:"until"`
}

const stored store.State[[]prompt] = "prompts for secrets"

// prompts outlast a reload, which may come between an answer and its use.
type prompts struct {
	db  *store.DB
	log *slog.Logger
	// some spares each message a query while there is no prompt.
	some atomic.Bool
	// answers holds each secret by its prompt's key, until it has been used.
	answers sync.Map

	mu     sync.Mutex
	timer  *time.Timer
	closed bool
}

// A Question asks for one secret.
type Question struct {
	// Key is the same each time that the turn comes back to this question.
	Key string
	// What completes "Send me …", and Advice says where to get it. Advice is Markdown.
	What, Advice string
}

// The reasons for a prompt to end without a secret.
var (
	ErrCancelled = errors.New("the user cancelled it")
	ErrLapsed    = fmt.Errorf("the secret did not come within %d minutes", promptMinutes)
)

// Ask returns the answer to a question. Until there is one, it puts the question to the turn's
// sender and returns [turn.ErrWaiting]. An answer that a restart has lost is asked for again.
// The caller ends the question with [Keeper.Settle].
func (k *Keeper) Ask(t *turn.Turn, q Question) (answer string, err error) {
	var outcome error
	err = k.env.DB.Advance(t.Claim, func(tx *store.Tx) error {
		if held, ok := k.prompts.answers.Load(q.Key); ok {
			answer = held.(string)
			return nil
		}
		return k.prompts.change(tx, func(all []prompt) ([]prompt, error) {
			i := slices.IndexFunc(all, func(p prompt) bool { return p.Key == q.Key })
			switch {
			case i >= 0 && all[i].State == waiting:
				outcome = turn.ErrWaiting
				return all, tx.Suspend(t.Claim.Run)
			case i >= 0 && all[i].State == cancelled:
				outcome = ErrCancelled
				return all, nil
			case i >= 0 && all[i].State == lapsed:
				outcome = ErrLapsed
				return all, nil
			case i >= 0:
				q.Advice = "I was restarted before I could use what you sent."
			}
			outcome = turn.ErrWaiting
			return k.put(tx, t, q, all)
		})
	})
	return answer, cmp.Or(err, outcome)
}

// put sends a question and suspends its turn. A person's next message can answer only one.
func (k *Keeper) put(tx *store.Tx, t *turn.Turn, q Question, all []prompt) (_ []prompt, err error) {
	all = slices.DeleteFunc(all, func(p prompt) bool { return p.Key == q.Key })
	for i := range all {
		if all[i].hears(&t.Request) {
			err = errors.Join(err, all[i].end(tx, cancelled))
		}
	}
	code := strings.ToLower(rand.Text())
	all = append(all, prompt{q.Key, t.User(), t.Claim.Run, t.Session, t.Address, q.What, hash(code), waiting, time.Now().Add(promptLife)})
	if err = errors.Join(err, tx.Suspend(t.Claim.Run)); err != nil {
		return nil, err
	}
	rest := fmt.Sprintf("The model never sees it. I wait for %d minutes; say cancel to stop.", promptMinutes)
	if !t.HasChat() {
		text := fmt.Sprintf("%s\nType it here, or into this page, which works once: %s\n%s",
			strings.TrimSpace("I need "+q.What+". "+q.Advice), cmp.Or(k.links.Public, k.links.Local)+pagePath+code, rest)
		tx.AfterCommit(func() { t.Emit(turn.Event{Kind: turn.EventNotice, Text: text, Page: pagePath + code}) })
		return all, nil
	}
	text := strings.TrimSpace("🔑 Send me, as your next message, " + markdown.Literal(q.What) + ". " + q.Advice)
	if k.links.Public != "" {
		text += "\n\nTo keep it out of this chat, type it into this page, which works once: <" + k.links.Public + pagePath + code + ">"
	}
	return all, tx.QueueDelivery(t.Claim.Run, t.Address, chat.Reply{Text: text + "\n\n" + rest})
}

// Settle forgets the answer to a question. After one that did not work, its person may well send
// another, which is then still kept from the model.
func (k *Keeper) Settle(tx *store.Tx, key string, worked bool) error {
	tx.AfterCommit(func() { k.prompts.answers.Delete(key) })
	return k.prompts.each(tx, func(p *prompt) error {
		switch {
		case p.Key != key || p.State != trying:
			return nil
		case worked:
			return p.end(tx, used)
		}
		return p.end(tx, lapsed)
	})
}

// hears reports whether a request comes from where the prompt was put, or from a chat that its
// person has linked to that one.
func (p *prompt) hears(req *turn.Request) bool {
	here, there := req.Address, p.Chat
	here.Thread, there.Thread = "", ""
	if p.User != req.User() {
		return false
	} else if req.HasChat() && there.Chat != "" {
		return here == there || req.Session == p.Session
	}
	return here == there && req.Session == p.Session
}

// end moves a prompt on, and wakes a turn that waits for it.
func (p *prompt) end(tx *store.Tx, state promptState) error {
	waited := p.State == waiting
	p.State, p.Until = state, time.Now().Add(promptLife)
	if state == lapsed && p.Chat.Chat != "" {
		p.Until = time.Now().Add(guardLife)
	}
	if !waited {
		return nil
	}
	return tx.Resume(p.Run, p.Session)
}

func (ps *prompts) change(tx *store.Tx, f func([]prompt) ([]prompt, error)) error {
	all, err := stored.GetOrReset(tx.Reader)
	if err == nil {
		all, err = f(all)
	}
	if err != nil {
		return err
	}
	ps.some.Store(true)
	tx.AfterCommit(func() { ps.watch(all) })
	return stored.Set(tx, all)
}

func (ps *prompts) each(tx *store.Tx, f func(*prompt) error) error {
	if !ps.some.Load() {
		return nil
	}
	return ps.change(tx, func(all []prompt) (_ []prompt, err error) {
		for i := range all {
			err = errors.Join(err, f(&all[i]))
		}
		return all, err
	})
}

// stopped ends the prompts of turns that are being stopped.
func (ps *prompts) stopped(tx *store.Tx, stop store.Interruption) error {
	return ps.each(tx, func(p *prompt) error {
		if p.State == waiting && p.Session == stop.Session && p.User == stop.Who && (stop.Only == "" || stop.Only == p.Run) {
			return p.end(tx, cancelled)
		}
		return nil
	})
}

// finished ends the prompts that a turn has left open.
func (ps *prompts) finished(tx *store.Tx, e store.Ending) error {
	return ps.each(tx, func(p *prompt) error {
		if p.Run != e.Run || p.State != waiting && p.State != trying {
			return nil
		}
		ps.answers.Delete(p.Key)
		return p.end(tx, lapsed)
	})
}
