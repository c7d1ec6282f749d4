package dispatch

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/engine/inbox"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/services"
	"github.com/chela-agent/chela/internal/turn"
)

const orders turn.SessionKey = "agent:main:orders"

var discard = slog.New(slog.DiscardHandler)

// stalled returns a dispatcher that accepts requests, and runs none.
func stalled(t *testing.T) *Dispatcher {
	db, err := store.Open(filepath.Join(t.TempDir(), store.FileName))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	d := New(db, discard)
	d.Configure(Settings{})
	return d
}

// accept puts a request in an inbox whose queue is short.
func accept(d *Dispatcher, req *turn.Request) error {
	in := &inbox.Inbox{DB: d.DB, Accepted: d.Accepted}
	in.Config.SetDefaults()
	in.Config.Queue.Cap = 2
	return in.Accept(req)
}

func TestRequestsWithATurnOfTheirOwnAreNeitherDroppedNorMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := stalled(t)
		var sent, answered []string
		for i := range 140 {
			sent = append(sent, fmt.Sprint("order ", i))
			require.NoError(t, accept(d, &turn.Request{Source: sent[i], Origin: turn.FromUser, Queueing: turn.Queueing{OwnTurn: true}, Authority: turn.Authority{Session: orders}, Content: turn.Content{Text: sent[i]}}))
		}
		d.Configure(Settings{MaxConcurrent: 4, Handler: func(_ context.Context, t *turn.Turn) (turn.Outcome, error) {
			answered = append(answered, t.Text)
			return turn.Outcome{}, nil
		}})
		synctest.Wait()
		require.Equal(t, sent, answered)
	})
}

func TestAResetLeavesWhatABrokerStillHadInTheOldConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := stalled(t)
		publish := func(text string) *turn.Request {
			defer time.Sleep(time.Second)
			return &turn.Request{Source: text, Origin: turn.FromUser, Queueing: turn.Queueing{OwnTurn: true, Published: time.Now()}, Authority: turn.Authority{Session: orders}, Content: turn.Content{Text: text}}
		}
		require.NoError(t, accept(d, publish("first")))
		slow := publish("before the reset")
		require.NoError(t, d.DB.Update(func(tx *store.Tx) error { return tx.Reset(orders) }))
		require.NoError(t, accept(d, slow))
		require.NoError(t, accept(d, publish("after it")))
		open, err := d.DB.OpenWork(orders)
		require.NoError(t, err)
		require.Equal(t, open[0].Claim.Conversation, open[1].Claim.Conversation)
		require.NotEqual(t, open[0].Claim.Conversation, open[2].Claim.Conversation)
	})
}

func TestNodesThatLosePostgres(t *testing.T) {
	server := services.Start(t, "postgres")
	var runs atomic.Int32
	join := func() *Dispatcher {
		db, err := store.OpenPostgres(server.PostgresDSN())
		require.NoError(t, err)
		require.NoError(t, db.Join("node", true, discard))
		d := New(db, discard)
		d.Share(true)
		d.Configure(Settings{MaxConcurrent: 4, Handler: func(context.Context, *turn.Turn) (turn.Outcome, error) {
			runs.Add(1)
			return turn.Outcome{}, nil
		}})
		return d
	}
	nodes := []*Dispatcher{join(), join()}

	// The first claim is cut off once the other node waits for the lock.
	admin, err := sql.Open("pgx", server.PostgresDSN())
	require.NoError(t, err)
	_, err = admin.Exec(`CREATE SEQUENCE claims;
		CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('claims') = 1 THEN PERFORM pg_sleep(0.5); PERFORM pg_terminate_backend(pg_backend_pid()); END IF; RETURN NEW;
		END $$;
		CREATE TRIGGER cut BEFORE UPDATE ON inbox FOR EACH ROW EXECUTE FUNCTION cut()`)
	require.NoError(t, err)
	require.NoError(t, admin.Close())
	req := &turn.Request{Source: "one", Origin: turn.FromUser, Authority: turn.Authority{Session: orders}, Content: turn.Content{Text: "hello"}}
	_, err = nodes[0].Follow(t.Context(), req.Run(), func() error { return accept(nodes[0], req) }, nil)
	require.NoError(t, err)
	for _, d := range nodes {
		d.Close(t.Context())
	}
	require.EqualValues(t, 1, runs.Load(), "a claim that was undone does not run")

	var holding atomic.Bool
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		nodes[0].DB.Hold(ctx, "bot", func(held context.Context) {
			holding.Store(true)
			<-held.Done()
			holding.Store(false)
		})
	}()
	require.Eventually(t, holding.Load, time.Minute, 10*time.Millisecond)
	server.Crash()
	require.Eventually(t, func() bool { return !holding.Load() }, 15*time.Second, 10*time.Millisecond, "a lease lapses without the database's word")
	server.Up()
	require.Eventually(t, holding.Load, time.Minute, 10*time.Millisecond)
	stop()
	<-ended
	for _, d := range nodes {
		require.NoError(t, d.DB.Close())
	}
}
