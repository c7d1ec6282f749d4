package accounts

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	// standAside is how long a node that cannot run an account leaves it to the others.
	standAside = 30 * time.Second
	// handover is how long replies on their way get when a node lets go of an account.
	handover = 5 * time.Second
)

// listen receives for every account until ctx ends.
func (r *Runner) listen(ctx context.Context) {
	var listening sync.WaitGroup
	for _, account := range r.Intake.Accounts {
		listening.Go(func() {
			for ctx.Err() == nil {
				r.hold(ctx, account)
				_ = backoff.Sleep(ctx, standAside) // Its error ends the loop.
			}
		})
	}
	listening.Wait()
}

// hold receives for an account until ctx ends, or until it has given the account up. Among
// several nodes only the holder of its lease does, and that one delivers for it too.
func (r *Runner) hold(ctx context.Context, account *channel.Account) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	r.env.DB.Hold(ctx, account.Service+":"+account.ID, func(held context.Context) {
		if r.env.DB.Shared() {
			r.openOutboxWhileHeld(held, account)
			defer func() { r.letGo(account, ctx.Err() == nil) }()
		}
		if r.listenUntilStopped(held, account) {
			giveUp()
		}
		<-held.Done()
	})
}

func (r *Runner) serveWebhook(w http.ResponseWriter, req *http.Request) {
	r.Intake.Account(chat.Address{Channel: req.PathValue("service"), Account: req.PathValue("account")}).ServeHTTP(w, req)
}
