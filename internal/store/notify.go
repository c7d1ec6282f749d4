package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/codec"
)

// Announcements reach other nodes by NOTIFY. That only wakes them: one that is lost is
// made up for by the next [Rescan].

// A notice is an announcement on its way.
type notice struct {
	Topic string    `json:"t"`
	Value codec.Raw `json:"v"`
}

const (
	// partBytes keeps a payload under Postgres's 8,000.
	partBytes = 7800
	// relayEvery gathers what is broadcast, and maxRelayed bounds it.
	relayEvery = 40 * time.Millisecond
	maxRelayed = 10_000
	channel    = `'chela_' || md5(current_schema())`
)

// notify sends notices in one statement, whose parts arrive together and in order.
func (n *node) notify(r runner, notices []notice) error {
	data, err := codec.Marshal(notices)
	if err != nil {
		return err
	}
	var parts []string
	for text := base64.StdEncoding.EncodeToString(data); text != ""; {
		size := min(len(text), partBytes)
		parts, text = append(parts, fmt.Sprintf("%s %d %d %s", n.self(), len(parts), len(text)-size, text[:size])), text[size:]
	}
	_, err = r.change(`SELECT pg_notify(`+channel+`, value) FROM json_each(?)`, []any{asJSON{parts}})
	return err
}

func (n *node) listen(ctx context.Context, ready func()) {
	for failures := 1; ctx.Err() == nil; failures++ {
		began := time.Now()
		err := n.receive(ctx, ready)
		ready()
		if time.Since(began) > outage {
			failures = 1
		}
		if ctx.Err() == nil && failures == 1 {
			n.log.Warn("this node cannot hear the others, and reconnects", "error", err)
		}
		_ = backoff.Sleep(ctx, backoff.Delay(failures, 100*time.Millisecond, heartbeatInterval)) // Its error ends the loop.
	}
}

func (n *node) receive(ctx context.Context, ready func()) error {
	conn, err := pgx.ConnectConfig(ctx, n.pg.config)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(context.Background()) }()
	var name string
	if err := conn.QueryRow(ctx, `SELECT `+channel).Scan(&name); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "LISTEN "+pgx.Identifier{name}.Sanitize()); err != nil {
		return err
	}
	ready()
	for text := ""; ; {
		message, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		fields := strings.Fields(message.Payload) // They are the sender, the part's number, the bytes to come and the part.
		if len(fields) != 4 || fields[0] == n.self() {
			continue
		}
		if fields[1] == "0" {
			text = ""
		}
		text += fields[3]
		if fields[2] == "0" {
			n.alone.Store(false)
			n.deliver(text)
		}
	}
}

func (n *node) deliver(text string) {
	var notices []notice
	data, err := base64.StdEncoding.DecodeString(text)
	if err = errors.Join(err, codec.Unmarshal(data, &notices)); err != nil {
		n.log.Warn("another node sent what this one cannot read; run the same version on all", "error", err)
	}
	for _, notice := range notices {
		if n.worker || notice.Topic != WorkReady.name {
			n.registry.deliver(notice.Topic, notice.Value)
		}
	}
}

// A relay holds what is broadcast outside transactions.
type relay struct {
	mu      sync.Mutex
	notices []notice
	wake    chan struct{}
}

// Broadcast tells the listeners of other nodes, soon and at best once. It never blocks.
func (t Topic[T]) Broadcast(db *DB, value T) {
	n := db.node.Load()
	if n == nil || n.alone.Load() {
		return
	}
	data, err := codec.Marshal(value)
	n.outbox.mu.Lock()
	defer n.outbox.mu.Unlock()
	if err == nil && len(n.outbox.notices) < maxRelayed {
		n.outbox.notices = append(n.outbox.notices, notice{t.name, data})
	}
	select {
	case n.outbox.wake <- struct{}{}:
	default:
	}
}

// take returns what waits. A commit takes it too, so that a turn's events never arrive
// after its end.
func (r *relay) take() (notices []notice) {
	r.mu.Lock()
	defer r.mu.Unlock()
	notices, r.notices = r.notices, nil
	return notices
}

func (n *node) relay(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.outbox.wake:
		}
		_ = backoff.Sleep(ctx, relayEvery) // What is left is still sent when ctx has ended.
		n.notifying.Lock()
		if notices := n.outbox.take(); len(notices) > 0 {
			_ = n.notify(session{n.pg, n.pg.pool}, notices) // A broadcast may be lost.
		}
		n.notifying.Unlock()
	}
}
