package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxBatch bounds how long the first write of a group waits for the last.
const maxBatch = 256

// ErrClosed is returned for a write to a closed database.
var ErrClosed = errors.New("the database is closed")

// A Tx is a write transaction. It must not outlive the function that receives it.
type Tx struct {
	Reader
	now     int64
	after   []func()
	notices []notice
	w       *writer
}

// writer owns the one connection that writes. Writes that wait together share a
// commit, and so one sync of the disk.
type writer struct {
	engine    engine
	node      atomic.Pointer[node]
	lastFault atomic.Pointer[writeFault]
	// notifying keeps what this node tells others in order.
	notifying sync.Mutex
	jobs      chan *job
	closing   chan struct{}
	closed    chan struct{}
	// retryCtx ends when writes that the disk refuses are no longer repeated.
	retryCtx     context.Context
	stopRetrying context.CancelFunc

	registry registry

	mu sync.Mutex
	// deferred holds the writes of [DB.Later]. flushTimer commits them if no other write does.
	deferred   []*job
	flushTimer *time.Timer
}

type job struct {
	run func(*Tx) error
	// unsynced says that a power cut may undo the write.
	unsynced bool
	tx       Tx
	err      error
	// A job has done if its caller waits, and failed if not.
	done   chan struct{}
	failed func(error)
}

func newWriter(e engine) *writer {
	w := &writer{
		engine: e,
		jobs:   make(chan *job), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	w.retryCtx, w.stopRetrying = context.WithCancel(context.Background())
	go w.serve()
	return w
}

// Update runs f in a transaction and returns once its writes are on disk. If f
// fails, none of them happen. All other writes wait for f, so it must be quick
// and must not call Update. A write cannot be cancelled: its caller always learns
// whether it happened. On Postgres, f may be undone and run again.
func (w *writer) Update(f func(*Tx) error) error { return w.await(&job{run: f}) }

// UpdateUnsynced is Update without the wait for the disk, for a write that would just be
// made again. It outlasts a kill at once, and a power cut once a later Update has written.
func (w *writer) UpdateUnsynced(f func(*Tx) error) error {
	return w.await(&job{run: f, unsynced: true})
}

func (w *writer) await(j *job) error {
	j.done = make(chan struct{})
	select {
	case w.jobs <- j:
		<-j.done
		return j.err
	case <-w.closing:
		return ErrClosed
	}
}

// Later is Update for a caller that need not wait. f joins the next commit, so it
// is on disk before any later Update returns, and within a second. failed gets any error.
func (w *writer) Later(f func(*Tx) error, failed func(error)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deferred = append(w.deferred, &job{run: f, failed: failed})
	if w.flushTimer == nil {
		w.flushTimer = time.AfterFunc(time.Second, func() { _ = w.Update(func(*Tx) error { return nil }) })
	}
}

func (w *writer) takeDeferred() (deferred []*job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flushTimer != nil {
		w.flushTimer.Stop()
	}
	deferred, w.deferred, w.flushTimer = w.deferred, nil, nil
	return deferred
}

func (w *writer) serve() {
	defer close(w.closed)
	for {
		select {
		case first := <-w.jobs:
			batch := w.gather(first)
			if syncs(batch) {
				batch = append(w.takeDeferred(), batch...)
			}
			w.finish(batch)
		case <-w.closing:
			if deferred := w.takeDeferred(); len(deferred) > 0 {
				w.finish(deferred)
			}
			return
		}
	}
}

func syncs(batch []*job) bool {
	return slices.ContainsFunc(batch, func(j *job) bool { return !j.unsynced })
}

func (w *writer) gather(first *job) []*job {
	batch := []*job{first}
	for len(batch) < maxBatch {
		select {
		case j := <-w.jobs:
			batch = append(batch, j)
		default:
			return batch
		}
	}
	return batch
}

func (w *writer) finish(batch []*job) {
	err := w.commit(batch)
	for _, j := range batch {
		if j.err == nil && err != nil || errors.Is(err, ErrUnavailable) {
			j.err = fmt.Errorf("write to the database: %w", err)
		}
		w.noteFault(j.err)
		if j.err == nil {
			for _, f := range j.tx.after {
				f()
			}
		}
		switch {
		case j.done != nil:
			close(j.done)
		case w.retryable(j.err):
			w.Later(j.run, j.failed)
		case j.err != nil:
			j.failed(j.err)
		}
	}
}

func (w *writer) commit(batch []*job) error {
	return w.engine.transact(syncs(batch), func(r runner) error {
		control := &Tx{Reader: Reader{r}}
		var notices []notice
		for _, j := range batch {
			if err := control.exec("SAVEPOINT job"); err != nil {
				return err
			}
			j.tx = Tx{Reader: Reader{r}, now: time.Now().UnixMilli(), w: w}
			j.err = j.attempt()
			if j.err == nil {
				notices = append(notices, j.tx.notices...)
			} else if err := control.exec("ROLLBACK TO job"); err != nil {
				return errors.Join(j.err, err) // The failure took the whole transaction with it.
			}
			if err := control.exec("RELEASE job"); err != nil {
				return err
			}
		}
		n := w.node.Load()
		if n == nil || len(notices) == 0 {
			return nil
		}
		w.notifying.Lock()
		defer w.notifying.Unlock()
		return n.notify(r, append(n.outbox.take(), notices...))
	})
}

func (j *job) attempt() (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
	}()
	return j.run(&j.tx)
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.change(query, args...)
	return err
}

// change runs a statement and returns how many rows it touched.
func (tx *Tx) change(query string, args ...any) (int64, error) { return tx.runner.change(query, args) }

// AfterCommit runs f once the transaction is on disk, before Update returns. It
// runs on the writer's goroutine, so it must not block or write.
func (tx *Tx) AfterCommit(f func()) { tx.after = append(tx.after, f) }
