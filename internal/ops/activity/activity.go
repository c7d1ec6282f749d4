// Package activity watches messages come and go, so that status and metrics can say
// why a gateway that is up has fallen silent. It has no goroutine and no timer.
package activity

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// stuckAfter is how long a turn or a reply may stand still before it is reported.
	stuckAfter = 5 * time.Minute
	keptLosses = 10
)

// A Monitor watches one database.
type Monitor struct {
	db       *store.DB
	counters *metrics.Set

	mu      sync.Mutex
	replies map[string]time.Time
	// ignored stays in memory, so that a stranger cannot make the gateway write.
	ignored []store.Loss
	knocks  []Knock
}

// Watch starts watching.
func Watch(db *store.DB) *Monitor {
	m := &Monitor{db: db, counters: metrics.NewSet(), replies: map[string]time.Time{}}
	db.Subscribe(store.Finishing.On(func(tx *store.Tx, e store.Ending) error {
		tx.AfterCommit(func() { m.countTurn(e) })
		return nil
	}))
	db.Subscribe(store.Delivered.On(func(to chat.Address) {
		m.counter("chela_replies_delivered_total{channel=%q}", to.Channel).Inc()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.replies[to.Channel+":"+to.Account] = time.Now()
	}))
	return m
}

// Ignored notes a message that reached no session. Only the newest of a kind is kept,
// so that one busy group cannot hide the rest.
func (m *Monitor) Ignored(message chat.Message, reason string) {
	m.counter("chela_messages_ignored_total{channel=%q}", message.Address.Channel).Inc()
	loss := store.Loss{Time: time.Now().UTC(), Kind: "ignored", Where: message.Address.Channel + ":" + message.Address.Chat, Reason: reason}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteKnock(message)
	m.ignored = slices.DeleteFunc(m.ignored, func(old store.Loss) bool { return old.Where == loss.Where && old.Reason == reason })
	m.ignored = append(m.ignored[max(0, len(m.ignored)+1-keptLosses):], loss)
}

// A Report says what went out last, what stands still and what was lost.
type Report struct {
	// LastReplies has, by "channel:account", when one arrived last since the start.
	LastReplies map[string]time.Time `json:"lastReplyAt"`
	Stuck       []Stuck              `json:"stuck"`
	// Dropped is newest first.
	Dropped []store.Loss `json:"dropped"`
}

// Stuck is a turn or a reply that stands still.
type Stuck struct {
	// Where is a session, or a chat as "channel:id".
	Where string     `json:"where"`
	Run   turn.RunID `json:"runId,omitzero"`
	Since time.Time  `json:"since"`
	Doing string     `json:"doing"`
	// Waiting says that it waits for a person, a subagent or a model's service, which is no fault.
	Waiting bool `json:"waiting"`
}

// Report returns the present state.
func (m *Monitor) Report() (r Report, err error) {
	r.Stuck, err = m.stuck()
	losses, lossErr := m.db.Losses(keptLosses)
	m.mu.Lock()
	defer m.mu.Unlock()
	r.LastReplies, r.Dropped = map[string]time.Time{}, slices.Concat(losses, m.ignored)
	for account, at := range m.replies {
		r.LastReplies[account] = at.UTC()
	}
	slices.SortStableFunc(r.Dropped, func(a, b store.Loss) int { return b.Time.Compare(a.Time) })
	return r, errors.Join(err, lossErr)
}

func (m *Monitor) stuck() (stuck []Stuck, err error) {
	since := time.Now().Add(-stuckAfter)
	turns, err := m.db.StillTurns(since)
	for _, t := range turns {
		stuck = append(stuck, Stuck{Where: string(t.Session), Run: t.Run, Since: t.Moved, Doing: doing(t), Waiting: t.Status == turn.Waiting})
	}
	replies, replyErr := m.db.FirstDeliveries()
	for _, d := range replies {
		if d.Created.Before(since) {
			stuck = append(stuck, Stuck{Where: d.To.Channel + ":" + d.To.Chat, Run: d.Run, Since: d.Created, Doing: "trying to deliver a reply; `chela logs` has the reason"})
		}
	}
	return stuck, errors.Join(err, replyErr)
}

func doing(t store.OpenTurn) string {
	var tools []string
	for _, call := range t.Last.Calls {
		tools = append(tools, call.Name)
	}
	switch {
	case !t.RetryAt.IsZero():
		return "waiting for the model's service to come back"
	case t.Status == turn.Waiting:
		return "waiting for an approval or a subagent"
	case t.Status == turn.Queued:
		return "waiting to start"
	case len(tools) > 0:
		return "running " + strings.Join(tools, ", ")
	}
	return "waiting for the model"
}
