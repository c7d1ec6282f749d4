package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
)

const (
	// heartbeatInterval is how often a node shows that it lives, and looks for what it has missed.
	heartbeatInterval = 2 * time.Second
	// silence is how long a node may go unseen before the others take its work.
	silence = 7 * time.Second
)

// ErrEvicted is returned to a node that the others have taken for dead.
var ErrEvicted = fmt.Errorf("%w: this node was silent for too long, and has lost its leases", ErrUnavailable)

// The topics of a shared database.
var (
	// Rescan asks listeners to look at their rows, since announcements can be lost.
	Rescan = Topic[struct{}]{"rescan"}
	// Evicted says that this node's turns are no longer its own.
	Evicted = Topic[struct{}]{"evicted"}
)

// A membership is one row in nodes. After an eviction the process gets another, so its
// id fences as a rising number would.
type membership struct {
	id   string
	ctx  context.Context
	end  context.CancelCauseFunc
	held sync.RWMutex // Each holder of a lease holds it shared.
}

// A node is this process's part in a shared database.
type node struct {
	*DB
	pg   *postgres
	log  *slog.Logger
	name string
	// worker says that it takes up work which others have accepted.
	worker bool
	alone  atomic.Bool
	outbox relay
	// renewed is when it last showed that it lives.
	renewed atomic.Pointer[time.Time]

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Join makes this process one of the nodes of a Postgres database, until [DB.Close].
func (db *DB) Join(name string, worker bool, log *slog.Logger) error {
	n := &node{DB: db, pg: db.engine.(*postgres), log: log, name: name, worker: worker}
	n.outbox.wake = make(chan struct{}, 1)
	if err := n.enrol(); err != nil {
		return err
	}
	var ctx context.Context
	ctx, n.stop = context.WithCancel(context.Background())
	listening := make(chan struct{})
	n.running.Go(func() { n.listen(ctx, sync.OnceFunc(func() { close(listening) })) })
	<-listening
	n.running.Go(func() { n.live(ctx) })
	n.running.Go(func() { n.relay(ctx) })
	db.node.Store(n)
	return nil
}

// Shared reports whether other processes may be using the database.
func (db *DB) Shared() bool { return db.node.Load() != nil }

// self returns the id under which this process claims work, which is "" if it is alone.
func (w *writer) self() string {
	if p, ok := w.engine.(*postgres); ok && p.member.Load() != nil {
		return p.member.Load().id
	}
	return ""
}

func (n *node) enrol() error {
	m := &membership{id: rand.Text()}
	m.ctx, m.end = context.WithCancelCause(context.Background())
	// Outside a transaction, which a node that is no member cannot begin.
	err := n.pg.persist(func() error {
		_, err := session{n.pg, n.pg.pool}.change(
			`INSERT INTO nodes (id, name, started_at, seen_at) VALUES (?, ?, `+serverNow+`, `+serverNow+`) ON CONFLICT DO NOTHING`, []any{m.id, n.name})
		return err
	})
	if err == nil {
		n.renewed.Store(new(time.Now()))
		n.pg.member.Store(m)
	}
	return err
}

// live keeps the node's row fresh, and removes those of dead nodes. It judges others only
// once it has itself been in touch for a while: after an outage, all rows are stale.
func (n *node) live(ctx context.Context) {
	inTouchSince := time.Now()
	for backoff.Sleep(ctx, heartbeatInterval) == nil {
		var err error
		if m := n.pg.member.Load(); m.ctx.Err() != nil {
			err = n.rejoin(m)
		}
		if err == nil {
			err = n.Update(func(tx *Tx) error {
				if n.lapsesIn() < 0 {
					inTouchSince = time.Now()
				}
				return n.reap(tx, time.Since(inTouchSince) > 2*heartbeatInterval)
			})
		}
		if err != nil {
			n.log.Warn("this node cannot renew its leases", "error", err)
			continue
		}
		n.renewed.Store(new(time.Now()))
		Rescan.tell(n.writer, struct{}{})
	}
}

// lapsesIn returns how long the others will yet leave this node its leases.
func (n *node) lapsesIn() time.Duration { return silence - time.Since(*n.renewed.Load()) }

func (n *node) rejoin(old *membership) error {
	n.log.Warn("the other nodes took this one for dead; it drops its work, and joins again")
	Evicted.tell(n.writer, struct{}{})
	old.held.Lock() // This waits until its holders have returned.
	defer old.held.Unlock()
	return n.enrol()
}

func (n *node) reap(tx *Tx, judge bool) error {
	count, err := one(tx.Reader, scalar[int], `SELECT count(*) FROM nodes`)
	n.alone.Store(count == 1)
	if err != nil || !judge {
		return err
	}
	dead, err := list(tx.Reader, scalar[string], `DELETE FROM nodes WHERE seen_at < `+serverNow+` - ? RETURNING name`, silence.Milliseconds())
	for _, name := range dead {
		n.log.Warn("a node is silent, and its work goes to the others", "node", name)
		Rescan.Announce(tx, struct{}{})
	}
	if err != nil || len(dead) == 0 {
		return err
	}
	return tx.reportLostBackground()
}

func (n *node) leave() {
	n.stop()
	n.running.Wait()
	m := n.pg.member.Load()
	n.pg.opened.Store(false) // If the server is away, the other nodes notice soon enough.
	_ = n.Update(func(tx *Tx) error {
		Rescan.Announce(tx, struct{}{})
		return errors.Join(tx.exec(`DELETE FROM nodes WHERE id = ?`, m.id), tx.reportLostBackground())
	})
	m.end(ErrClosed)
}

// Hold runs f on one node at a time, until ctx ends. f must return when its context
// does, which is also when the node has lost the lease; it is then run again wherever
// the lease goes.
func (db *DB) Hold(ctx context.Context, name string, f func(context.Context)) {
	n := db.node.Load()
	if n == nil {
		f(ctx)
		return
	}
	for ctx.Err() == nil {
		if m := n.pg.member.Load(); m.ctx.Err() == nil && n.lapsesIn() > 0 {
			n.hold(ctx, m, name, f)
		}
		_ = backoff.Sleep(ctx, heartbeatInterval/2) // Its error ends the loop.
	}
}

func (n *node) hold(ctx context.Context, m *membership, name string, f func(context.Context)) {
	m.held.RLock()
	defer m.held.RUnlock()
	const holder = `SELECT node FROM leases WHERE name = ?`
	got, err := one(n.Reader, scalar[string], holder, name)
	if errors.Is(err, ErrNotFound) {
		err = n.Update(func(tx *Tx) (err error) {
			if err = tx.exec(`INSERT INTO leases (name, node) VALUES (?, ?) ON CONFLICT DO NOTHING`, name, m.id); err == nil {
				got, err = one(tx.Reader, scalar[string], holder, name)
			}
			return err
		})
	}
	if err != nil || got != m.id {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	go func() { // A node that cannot reach the database does not hear of its eviction.
		defer cancel()
		for left := n.lapsesIn(); left > 0 && backoff.Sleep(ctx, left) == nil; {
			left = n.lapsesIn()
		}
	}()
	f(ctx)
	<-ctx.Done()
	// If this fails, the lease goes with the node's row, or is taken up here again.
	_ = n.Update(func(tx *Tx) error { return tx.exec(`DELETE FROM leases WHERE name = ? AND node = ?`, name, m.id) })
}

// A Node is a process that shares the database.
type Node struct {
	Name    string    `json:"name"`
	Started time.Time `json:"startedAt"`
	Seen    time.Time `json:"seenAt"`
	Turns   int       `json:"turns"`
	// Leases names what it holds, such as a channel's account.
	Leases string `json:"leases"`
}

// Nodes lists the processes that share the database, or none if this one is alone in it.
func (db *DB) Nodes() ([]Node, error) {
	if !db.Shared() {
		return nil, nil
	}
	return list(db.Reader, func(n *Node) []any { return []any{&n.Name, asTime{&n.Started}, asTime{&n.Seen}, &n.Turns, &n.Leases} }, `
		SELECT name, started_at, seen_at, (SELECT count(*) FROM inbox WHERE finished_at IS NULL AND node = n.id),
			coalesce((SELECT string_agg(name, ', ' ORDER BY name) FROM leases WHERE node = n.id), '')
		FROM nodes n ORDER BY name`)
}
