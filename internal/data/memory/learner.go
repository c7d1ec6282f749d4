package memory

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// LearningConfig is the section `agents.defaults.learning`.
type LearningConfig struct {
	Enabled bool `json:"enabled"`
	// QuietMinutes is how long a person must have said nothing.
	QuietMinutes int `json:"quietMinutes" min:"1" max:"525600"`
	// Skills lets the same call propose a skill.
	Skills bool `json:"skills"`
}

// SetDefaults implements [setting.Defaulter].
func (c *LearningConfig) SetDefaults() {
	*c = LearningConfig{Enabled: true, QuietMinutes: 10, Skills: true}
}

// LearningOptions are what learning needs of other parts.
type LearningOptions struct {
	Files backend.Backend
	// Prepare gives a turn its folder and its policy.
	Prepare func(*turn.Turn) error
	// Standing returns the role with which someone's work may run now, or "".
	Standing func(store.Reader, turn.Authority) (turn.Role, error)
	// HasSkill reports whether a sender has a skill of a name, usable or not.
	HasSkill func(req *turn.Request, name string) bool
	// Quiet returns how much longer a chat has its quiet hours.
	Quiet func(store.Reader, chat.Address) time.Duration
}

// A learner saves what people have said, and shows them what is known.
//
// A turn notes itself as unlearned in the commit that ends it. Those rows are all that is
// pending: one goroutine on each node takes them as they fall due, and a compaction takes those
// of its conversation early. Either removes them, so no words are learned from twice.
type learner struct {
	*Memory
	LearningOptions
	config LearningConfig
	env    *feature.Env
	// added has a value once a turn has been noted.
	added chan struct{}
}

// Learning returns /memory and, unless the config turns it off, learning. Both need memory to be on.
func (m *Memory) Learning(env *feature.Env, memoryOn bool, c LearningConfig, o LearningOptions) feature.Feature {
	if !memoryOn {
		return feature.Feature{}
	}
	l := &learner{Memory: m, LearningOptions: o, config: c, env: env, added: make(chan struct{}, 1)}
	f := feature.Feature{Commands: []feature.Command{{Name: "memory", Description: "show what I know of you, or correct it", RunInTurn: l.command}}}
	if c.Enabled {
		f.Listeners, f.Serve, f.BeforeSummary = []store.Listener{store.Finishing.On(l.noteTurn)}, l.serveDue, l.beforeSummary
	}
	return f
}

func (l *learner) quiet() time.Duration { return time.Duration(l.config.QuietMinutes) * time.Minute }

// conversational reports whether a request is a person's message to the assistant. A program that
// brings its own history, instructions or form of answer is not talking to it.
func conversational(req *turn.Request) bool {
	stateless := strings.HasPrefix(string(req.Session), string(turn.NewSessionKey(req.Agent(), "openai"))+":")
	return req.Origin == turn.FromUser && req.Work == nil && req.Job == "" && req.Delegation.Depth == 0 && !req.Guest &&
		!stateless && req.Seed == nil && req.Instructions == "" && req.Schema == nil
}

// noteTurn costs a turn one row. All else is decided when that falls due.
func (l *learner) noteTurn(tx *store.Tx, e store.Ending) error {
	if e.Conversation == 0 || !conversational(e.Request) {
		return nil
	}
	tx.AfterCommit(func() {
		select {
		case l.added <- struct{}{}:
		default:
		}
	})
	return tx.AddUnlearned(e, time.Now().Add(l.quiet()))
}

// storePause is the wait before a failed database is tried again.
const storePause = time.Minute

// serveDue learns from one speaker after another. No pause is longer than the quiet time, so a
// turn that ends meanwhile is never due before it, and has no need to wake anything.
func (l *learner) serveDue(ctx context.Context) {
	for ctx.Err() == nil {
		var woken <-chan struct{}
		var timeUp <-chan time.Time
		switch wait, err := l.learnNext(ctx); {
		case errors.Is(err, store.ErrNotFound) && !l.DB.Shared():
			woken = l.added
		case errors.Is(err, store.ErrNotFound): // Another node may note a turn, and die.
			timeUp = time.After(l.quiet())
		case err != nil:
			l.Log.Error("cannot look for conversations to learn from; trying again", "error", err)
			timeUp = time.After(storePause)
		default:
			timeUp = time.After(min(wait, l.quiet()))
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-timeUp:
		}
	}
}

// learnNext serves the speaker who is due first, or returns how long that will take.
func (l *learner) learnNext(ctx context.Context) (wait time.Duration, err error) {
	next, err := l.DB.NextUnlearned()
	if wait = time.Until(next.Due); err != nil || wait > 0 {
		return wait, err
	}
	open, _ := l.DB.OpenWork(next.Authority.Session) // A session that cannot be read runs no turn either.
	if slices.ContainsFunc(open, func(w store.Work) bool { return w.Status != turn.Waiting && conversational(&w.Request) }) {
		return 0, l.postpone(next)
	}
	_, err = l.learn(ctx, next.Speaker, func(db store.Reader) (bool, error) { return stillDue(db, next) })
	return 0, err
}

// stillDue reports whether no other node has dealt with a speaker, and they have said no more.
func stillDue(db store.Reader, seen store.Unlearned) (bool, error) {
	next, err := db.NextUnlearned()
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return next.Speaker == seen.Speaker && !next.Due.After(time.Now()), err
}

// postpone gives a conversation that is not quiet after all another quiet time.
func (l *learner) postpone(next store.Unlearned) error {
	return l.DB.UpdateUnsynced(func(tx *store.Tx) error {
		if due, err := stillDue(tx.Reader, next); !due || err != nil {
			return err
		}
		return tx.ReleaseUnlearned(next.Speaker, math.MaxInt64, time.Now().Add(l.quiet()))
	})
}

// beforeSummary learns at once from a conversation that is about to be shortened.
func (l *learner) beforeSummary(ctx context.Context, t *turn.Turn) error {
	speakers, err := l.DB.UnlearnedSpeakers(t.Claim.Conversation)
	for _, s := range speakers {
		for more := true; more && err == nil; {
			more, err = l.learn(ctx, s, func(store.Reader) (bool, error) { return true, nil })
		}
	}
	return err
}
