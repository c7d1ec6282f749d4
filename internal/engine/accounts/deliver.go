package accounts

import (
	"context"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/turn"
)

// openOutboxes starts delivering on a single machine. Among several nodes, the holder of
// an account opens its outbox.
func (r *Runner) openOutboxes() error {
	if !r.env.Serving || r.env.DB.Shared() {
		return nil
	}
	for _, account := range r.Intake.Accounts {
		if err := r.openOutbox(account); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) openOutbox(account *channel.Account) error {
	box, err := outbox.Start(r.env.DB, r.env.Log, account.Service, account.ID, account.Channel, outbox.Quoting(account.Quoting))
	if err == nil {
		r.outboxes.Store(account, box)
	}
	return err
}

// openOutboxWhileHeld keeps trying for as long as this node holds the account.
func (r *Runner) openOutboxWhileHeld(held context.Context, account *channel.Account) {
	for held.Err() == nil {
		err := r.openOutbox(account)
		if err == nil {
			return
		}
		r.env.Log.Error("cannot open an outbox; trying again", "error", err)
		_ = backoff.Sleep(held, time.Second) // Its error ends the loop.
	}
}

// eachOutbox does something to all open outboxes at once, so that a slow one holds up no other.
func (r *Runner) eachOutbox(do func(*outbox.Outbox)) {
	var all sync.WaitGroup
	for _, box := range r.outboxes.Range {
		all.Go(func() { do(box.(*outbox.Outbox)) })
	}
	all.Wait()
}

func (r *Runner) settleOutboxes(ctx context.Context) {
	r.eachOutbox(func(box *outbox.Outbox) { box.Settle(ctx) })
}

func (r *Runner) flushOutboxes(ctx context.Context) {
	r.eachOutbox(func(box *outbox.Outbox) { box.Flush(ctx) })
}

func (r *Runner) closeOutboxes(ctx context.Context) {
	r.eachOutbox(func(box *outbox.Outbox) { box.Close(ctx) })
}

// letGo ends this node's delivering for an account. If its lease is lost, another node sends already.
func (r *Runner) letGo(account *channel.Account, lost bool) {
	found, open := r.outboxes.LoadAndDelete(account)
	if !open {
		return
	}
	box := found.(*outbox.Outbox)
	if lost {
		box.Abandon()
		return
	}
	flushing, stopFlushing := context.WithTimeout(context.Background(), handover)
	defer stopFlushing()
	box.Flush(flushing)
	closing, stopClosing := context.WithTimeout(context.Background(), handover)
	defer stopClosing()
	box.Close(closing)
}

// ShowProgress is middleware that shows a person that their message is being worked on.
func (r *Runner) ShowProgress(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		account := r.Intake.Account(t.Address)
		if box, open := r.outboxes.Load(account); open && t.Origin == turn.FromUser && t.Delivers() {
			return box.(*outbox.Outbox).Show(ctx, t, outbox.Streaming(account.Streaming), next)
		}
		return next(ctx, t)
	}
}
