package schedule

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/storetest"
	"github.com/chela-agent/chela/internal/turn"
)

var owner, ann, bob = person("owner", turn.Owner), person("ann", turn.Member), person("bob", turn.Member)

func person(id string, role turn.Role) (by Author) {
	by.Authority = turn.Authority{Session: turn.NewSessionKey("main", id), Role: role, Sender: chat.Sender{ID: id}, Address: chat.Address{Channel: "test", Chat: id}}
	return by
}

// people has the present role of each sender. It implements [Places].
type people map[string]turn.Role

func (people) CheckAgent(string) error { return nil }

func (p people) Place(_ store.Reader, _, _, id string) (turn.Authority, error) {
	return person(id, p[id]).Authority, nil
}

func (p people) Standing(_ store.Reader, by turn.Authority) (turn.Role, error) {
	return p[by.Sender.ID], nil
}

type fixture struct {
	*Scheduler
	t      *testing.T
	people people
}

// untidy takes the fake clock to an instant with nanoseconds, as the real one has.
const untidy = 123_456_789 * time.Nanosecond

func withScheduler(t *testing.T, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(untidy)
		f := fixture{t: t, people: people{"owner": turn.Owner, "ann": turn.Member, "bob": turn.Member}}
		f.Scheduler = New(Options{
			DB: storetest.Open(t), Log: slog.New(slog.DiscardHandler), ZoneOf: func(store.Reader, string) *time.Location { return time.UTC }, Places: f.people, Roles: policy.BuiltinRoles(),
			Owners: func(store.Reader) ([]chat.Address, error) { return []chat.Address{owner.Address}, nil },
		})
		defer f.DB.Subscribe(store.Finishing.On(f.finishing)).Cancel()
		test(t, f)
	})
}

// runFor lets the scheduler run for a time, and stops it.
func (f fixture) runFor(d time.Duration) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { f.Run(ctx) })
	time.Sleep(d)
	synctest.Wait()
	cancel()
	running.Wait()
}

func repeating(gap time.Duration, p Payload) Spec {
	return Spec{Schedule: When{Kind: every, EveryMs: gap.Milliseconds()}, Payload: p}
}

func (f fixture) tryAdd(by Author, spec Spec) (job Job, err error) {
	err = f.DB.Update(func(tx *store.Tx) (err error) {
		job, err = f.Add(tx, by, spec)
		return err
	})
	return job, err
}

func (f fixture) add(by Author, spec Spec) string {
	job, err := f.tryAdd(by, spec)
	require.NoError(f.t, err)
	return job.ID
}

func (f fixture) job(id string) Job {
	job, err := f.Get(f.DB.Reader, owner, id)
	require.NoError(f.t, err)
	return job
}

func (f fixture) untilDue(id string) time.Duration {
	return time.Duration(f.job(id).State.NextRunAtMs-time.Now().UnixMilli()) * time.Millisecond
}

func (f fixture) sent(to Author) []string { return storetest.Sent(f.t, f.DB, to.Address) }

// finish ends the one open turn of a job, and returns its request.
func (f fixture) finish(id string, status turn.Status, text string) turn.Request {
	open, err := f.DB.OpenWork(turn.NewSessionKey("main", turn.CronSession, id))
	require.NoError(f.t, err)
	require.Len(f.t, open, 1)
	require.NoError(f.t, f.DB.Update(func(tx *store.Tx) error { return tx.Finish(&open[0].Request, status, turn.Outcome{Text: text}) }))
	return open[0].Request
}
