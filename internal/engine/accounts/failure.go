package accounts

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
)

// mendedAfter is how long a silent account must go without an error to count as working again.
const mendedAfter = time.Minute

// failureTold says that the owners know that an account has stopped.
func failureTold(a *channel.Account) store.State[bool] {
	return store.State[bool](fmt.Sprintf("failure told of channel %q %q", a.Service, a.ID))
}

// listenUntilStopped receives until ctx ends or the account fails for good, of which the owners are
// told. A linked device goes on once it is linked again. It reports whether the account is left to another node.
func (r *Runner) listenUntilStopped(ctx context.Context, account *channel.Account) (elsewhere bool) {
	for {
		elsewhere = r.listenOnce(ctx, account)
		if ctx.Err() != nil || !account.Status().Stopped {
			return elsewhere
		}
		if err := r.env.DB.Update(func(tx *store.Tx) error { return r.tellOwners(tx, account) }); err != nil {
			r.env.Log.Error("cannot tell the owners that a channel has stopped", "channel", account.Service, "error", err)
		}
		linker, links := chat.As[channel.Linker](account.Channel)
		if !links || linker.AwaitLink(ctx) != nil {
			return false
		}
		r.forgetFailure(account)
	}
}

// listenOnce is [channel.Account.Listen], and notices when an account that had failed works again.
func (r *Runner) listenOnce(ctx context.Context, account *channel.Account) (elsewhere bool) {
	if told, _ := failureTold(account).Get(r.env.DB.Reader); !told { // If that cannot be read, the mark stays until the next start.
		return account.Listen(ctx, r.env.Log, r.Intake.Receive)
	}
	mended := sync.OnceFunc(func() { r.forgetFailure(account) })
	listening, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		for {
			select {
			case <-listening.Done():
				return
			case <-time.After(mendedAfter):
			}
			if time.Since(account.Status().ErrorAt) >= mendedAfter {
				mended()
				return
			}
		}
	})
	return account.Listen(ctx, r.env.Log, func(ctx context.Context, a *channel.Account, m chat.Message) error {
		mended()
		return r.Intake.Receive(ctx, a, m)
	})
}

func (r *Runner) forgetFailure(account *channel.Account) {
	if err := r.env.DB.Update(func(tx *store.Tx) error { return failureTold(account).Set(tx, false) }); err != nil {
		r.env.Log.Error("cannot note that a channel works again", "channel", account.Service, "error", err)
	}
}

// tellOwners writes to them on the accounts that still run. If there is no such chat, the status has
// the failure, and the next start tries again.
func (r *Runner) tellOwners(tx *store.Tx, stopped *channel.Account) error {
	told, err := failureTold(stopped).Get(tx.Reader)
	if told || err != nil {
		return err
	}
	name := stopped.Service
	if stopped.ID != chat.DefaultAccount {
		name += ":" + stopped.ID
	}
	text := markdown.Literal(fmt.Sprintf("The channel %s has stopped: %s", name, r.env.Secrets.Redact(stopped.Status().LastError)))
	owners, err := r.Intake.OwnerChats(tx.Reader)
	for _, owner := range owners {
		if !r.Intake.Account(owner).Status().Stopped {
			told, err = true, errors.Join(err, tx.QueueNotice(owner, text))
		}
	}
	return errors.Join(err, failureTold(stopped).Set(tx, told))
}
