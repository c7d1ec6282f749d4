package schedule

import (
	"context"
	"sync"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Feature returns scheduled jobs: the tool, /cron, the methods and the clock. It fills in
// the options that follow from env and the config. The scheduler is for the watchers of events.
func Feature(env *feature.Env, c Config, o Options) (feature.Feature, *Scheduler) {
	o.DB, o.Log, o.ZoneOf, o.NameOf, o.GuessesZone = env.DB, env.Log, env.ZoneOf, env.NameOf, env.GuessesZone
	if !c.Enabled {
		o.Dormant = "No job runs until cron.enabled is true."
	} else if !env.Serving {
		o.Dormant = "Jobs run only while `chela gateway` does, and it is not running."
	}
	s := New(o)
	if o.Undo != nil {
		o.Undo.Register(undoKind, restore)
	}
	o.Choices.Handle(reminderKind, s.answerReminder)
	f := feature.Feature{
		Commands:    []feature.Command{s.Command()},
		Methods:     cronMethods{s, env.Agents[0].ID}.serve,
		Problems:    s.Problems,
		AroundReply: func(next turn.Handler) turn.Handler { return s.ShowMissed(s.Confirm(next)) },
		Listeners:   []store.Listener{store.Finishing.On(s.finishing), store.Finishing.On(keepMissed), store.Finishing.On(forgetStopped)},
	}
	if c.Enabled {
		f.Tools = []*tool.Tool{s.Tool()}
	}
	f.Serve = func(ctx context.Context) {
		var clock sync.WaitGroup
		defer clock.Wait()
		if c.Enabled {
			clock.Go(func() { s.Run(ctx) })
		}
		s.deliverWebhooks(ctx, newWebhooks(env.HTTP.Transport, string(c.WebhookToken)))
	}
	return f, s
}
