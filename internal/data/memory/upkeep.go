package memory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/turn"
)

// quietTime is how long after a person's last turn their index is brought up to date.
const quietTime = 20 * time.Second

// Upkeep indexes and embeds what is new once a scope has gone quiet, so that no turn has to. It
// holds nothing that matters after a restart, since the next turn or search does what is left.
type upkeep struct {
	mu      sync.Mutex
	pending map[string]chore
	woken   chan struct{}
}

// A chore is the upkeep of one scope.
type chore struct {
	due time.Time
	// by and conversation are those of the scope's last turn.
	by           turn.Authority
	conversation turn.ConversationID
}

// locked runs f with the fields in place.
func (u *upkeep) locked(f func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pending == nil {
		u.pending, u.woken = map[string]chore{}, make(chan struct{}, 1)
	}
	f()
}

// plan puts a chore in place of any that the scope has.
func (u *upkeep) plan(s Scope, c chore) {
	u.locked(func() {
		was, planned := u.pending[s.name()]
		u.pending[s.name()] = c
		if !planned || c.due.Before(was.due) {
			wake(u.woken)
		}
	})
}

func wake(woken chan<- struct{}) {
	select {
	case woken <- struct{}{}:
	default:
	}
}

func (u *upkeep) cancel(s Scope) { u.locked(func() { delete(u.pending, s.name()) }) }

// awaitsEarlier reports whether a turn's session has just had another conversation, which is
// not indexed yet.
func (u *upkeep) awaitsEarlier(s Scope, t *turn.Turn) (awaits bool) {
	u.locked(func() {
		c := u.pending[s.name()]
		awaits = c.by.Session == t.Session && c.conversation != t.Claim.Conversation
	})
	return awaits
}

// next waits for the first chore that is due, and takes it.
func (u *upkeep) next(ctx context.Context) (c chore, err error) {
	for ctx.Err() == nil {
		var first string
		var woken <-chan struct{}
		var isDue bool
		u.locked(func() {
			for name, other := range u.pending {
				if first == "" || other.due.Before(c.due) {
					first, c = name, other
				}
			}
			if woken, isDue = u.woken, first != "" && !c.due.After(time.Now()); isDue {
				delete(u.pending, first)
			}
		})
		if isDue {
			return c, nil
		}
		var due <-chan time.Time
		if first != "" {
			due = time.After(time.Until(c.due))
		}
		select {
		case <-due:
		case <-woken:
		case <-ctx.Done():
		}
	}
	return c, context.Cause(ctx)
}

// keepUpAfter is the middleware that plans upkeep. Work that no person starts plans none, so
// nothing runs in a home that is idle.
func (m *Memory) keepUpAfter(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		out, err := next(ctx, t)
		if s, mayRecall := m.recallScope(t); mayRecall {
			m.upkeep.plan(s, chore{time.Now().Add(quietTime), t.Authority, t.Claim.Conversation})
		}
		return out, err
	}
}

func (m *Memory) runInBackground(ctx context.Context) {
	var fetching sync.WaitGroup
	defer fetching.Wait()
	if m.offer != nil {
		fetching.Go(func() { m.offer.fetchWhenAgreed(ctx, m.keepUpNow) })
	}
	for {
		c, err := m.upkeep.next(ctx)
		if err != nil {
			return
		}
		// An outage has been logged, and is among the problems.
		if err := m.keepUp(ctx, c); err != nil && ctx.Err() == nil && !errors.As(err, new(*outage)) {
			m.Log.Warn("cannot bring memory's index up to date; the next search tries again", "session", c.by.Session, "error", err)
		}
	}
}

// scopeFor returns a scope of its own to each caller, since one is not safe for concurrent use.
func (m *Memory) scopeFor(by turn.Authority) (Scope, error) {
	return m.ScopeOf(&turn.Turn{Request: turn.Request{Authority: by}})
}

func (m *Memory) keepUpNow(by turn.Authority) {
	if s, err := m.scopeFor(by); err == nil {
		m.upkeep.plan(s, chore{due: time.Now(), by: by})
	}
}

func (m *Memory) keepUp(ctx context.Context, c chore) error {
	s, err := m.scopeFor(c.by)
	if err != nil {
		return err
	}
	if err := m.with(ctx, s, func(o *open) error { return o.index.Tidy() }); err != nil {
		return err
	}
	if !m.usesBuiltin() {
		// A provider may charge, so it is asked only for a search.
		return m.offer.makeIfDue(c.by, m.watches.get(s))
	}
	for range chunksPerSearch / chunksPerCall {
		if done, err := m.embedAside(ctx, s); done || err != nil {
			return err
		}
	}
	// Other scopes get their turn before the rest.
	m.keepUpNow(c.by)
	return nil
}

// embedAside embeds some new chunks, and leaves the index to others while the model works.
func (m *Memory) embedAside(ctx context.Context, s Scope) (done bool, err error) {
	var chunks []index.Chunk
	err = m.asItIs(ctx, s, func(x *index.Index) (err error) {
		chunks, err = x.Unembedded(chunksPerCall)
		return err
	})
	if err != nil || len(chunks) == 0 {
		return true, err
	}
	vectors, err := m.embedPassages(ctx, chunks)
	if err != nil {
		return true, err
	}
	return false, m.asItIs(ctx, s, func(x *index.Index) error {
		// A chunk may have gone meanwhile, and its id to another.
		now, err := x.Chunks(idsOf(chunks))
		var kept [][]float32
		now = slices.DeleteFunc(now, func(c index.Chunk) bool {
			i := slices.IndexFunc(chunks, func(was index.Chunk) bool { return was.Text == c.Text })
			if i >= 0 {
				kept = append(kept, vectors[i])
			}
			return i < 0
		})
		if err != nil || len(now) == 0 {
			return err
		}
		return errors.Join(x.UseSpace(m.Builtin.Space()), x.PutVectors(now, kept))
	})
}

func idsOf(chunks []index.Chunk) (ids []int64) {
	for _, c := range chunks {
		ids = append(ids, c.ID)
	}
	return ids
}
