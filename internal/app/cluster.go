package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// OpenStore opens the database that a config names.
func OpenStore(c *config.Config) (*store.DB, error) {
	if c.Checkpointer.OnPostgres() {
		return store.OpenPostgres(string(c.Checkpointer.Postgres.DSN))
	}
	return store.Open(filepath.Join(c.Home, store.FileName))
}

func (a *App) openStore() (err error) {
	if a.db, err = OpenStore(a.Config); err != nil {
		return err
	}
	a.closeWith(a.db.Close)
	if !a.Config.Checkpointer.OnPostgres() || a.Alone {
		return nil
	}
	host, _ := os.Hostname() // only for people to read
	name := cmp.Or(a.Config.Checkpointer.Node, host)
	if !a.Serve {
		name += " (a command)"
	}
	return a.db.Join(name, a.Serve, a.log)
}

// listenTo receives for an account. Among several nodes one does, and delivers for it too.
func (a *App) listenTo(ctx context.Context, account *channel.Account) {
	for ctx.Err() == nil {
		a.holdAccount(ctx, account)
		_ = backoff.Sleep(ctx, standAside) // whose error ends the loop
	}
}

// standAside is how long a node that cannot run an account leaves it to the others.
const standAside = 30 * time.Second

// holdAccount returns when ctx ends, or once it has given the account up.
func (a *App) holdAccount(ctx context.Context, account *channel.Account) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	a.db.Hold(ctx, account.Service+":"+account.ID, func(held context.Context) {
		for a.db.Shared() && held.Err() == nil {
			stop, err := account.Deliver(a.db, a.log)
			if err != nil {
				a.log.Error("cannot open an outbox; trying again", "error", err)
				_ = backoff.Sleep(held, time.Second) // whose error ends the loop
				continue
			}
			defer func() {
				grace, cancel := context.WithTimeout(context.Background(), handover)
				defer cancel()
				if ctx.Err() == nil { // the lease is lost, and another node sends already
					cancel()
				}
				stop(grace)
			}()
			break
		}
		if account.Listen(held, a.log, a.intake.Receive) {
			giveUp()
		}
		<-held.Done()
	})
}

// acceptRemote takes a request from a broker, to which other programs may publish too.
func (a *App) acceptRemote(req *turn.Request) error {
	if req.Source == "" || req.Session == "" {
		return turn.Notice("The envelope needs a source, which is its unique id, and a session.")
	}
	req.Session = turn.ParseSessionKey(string(req.Session), a.routes.Agents[0])
	req.Time, req.Origin, req.Role = cmp.Or(req.Time, time.Now()), cmp.Or(req.Origin, turn.FromUser), cmp.Or(req.Role, turn.Viewer)
	if err := a.policy.Roles.Check(req.Role); err != nil {
		return err
	}
	if req.Published.IsZero() { // else a node has checked it
		if err := a.intake.Check(req); err != nil {
			return err
		}
		req.OwnTurn = true // nobody would hear that it was dropped
	}
	err := a.dispatcher.Accept(req)
	if store.Unstorable(err) {
		return turn.Notice("The database cannot hold this envelope: " + err.Error())
	}
	return err
}

// sharedRateLimit returns a limit that holds across nodes, or nil if there is only this one.
// Each user's row is the time at which their bucket is full again.
func (a *App) sharedRateLimit() func(user string, perMinute int) (bool, error) {
	if !a.db.Shared() {
		return nil
	}
	return func(user string, perMinute int) (allowed bool, err error) {
		full := store.State[time.Time](fmt.Sprint("bucket of ", user))
		err = a.db.Update(func(tx *store.Tx) error {
			at, err := full.Get(tx.Reader)
			if time.Until(at) > 2*time.Minute { // written by a clock that was ahead
				at = time.Time{}
			}
			owed := max(time.Until(at), 0) + time.Minute/time.Duration(perMinute)
			allowed = owed <= time.Minute
			if !allowed || err != nil {
				return err
			}
			return full.Set(tx, time.Now().Add(owed))
		})
		return allowed, err
	}
}
