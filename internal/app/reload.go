package app

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/config/reload"
	"github.com/chela-agent/chela/internal/gateway"
)

// handover is how long replies on their way get before a channel is set up anew.
const handover = 5 * time.Second

// Reload puts the config's files in force, if they have changed. If they are faulty,
// the last good config stays, and the error is among the gateway's problems.
func (c *core) Reload() error { return c.reload(false) }

// rebuild takes in what plugins have registered since the last build.
func (c *core) rebuild() { _ = c.reload(true) } // whose error is among the problems

func (c *core) reload(always bool) error {
	c.changing <- struct{}{}
	defer func() { <-c.changing }()
	if c.closed || c.first.Load == nil {
		return nil
	}
	settings, err := c.first.Load()
	if old := c.now(); err == nil && (always || !maps.Equal(settings.Files, old.Config.Files) || !maps.Equal(settings.Digests, old.Config.Digests)) {
		err = old.replace(settings)
	}
	return c.refuse(err)
}

func (c *core) refuse(err error) error {
	if err == nil {
		c.refusal.Store(nil)
		return nil
	}
	text := c.secrets.Redact(err.Error())
	if before := c.refusal.Swap(&text); before == nil || *before != text {
		c.log.Error("the config's edit is not in force, and the last good config stays", "error", text)
	}
	return errors.New(text)
}

func (a *App) replace(settings *config.Config) error {
	o := a.Options
	o.Config = settings
	next := a.newApp(o)
	next.db, next.http, next.inherited = a.db.View(), a.transport, a.kept
	a.secrets.Add(settings.Secrets...)
	ctx, cancel := context.WithTimeout(context.Background(), handover)
	defer cancel()
	err := next.run(&next.built, next.building()...)
	next.inherited = nil
	if err != nil {
		next.retire(ctx, a.kept)
		return err
	}
	a.listening.run(ctx)
	a.retire(ctx, next.kept)
	// From here there is no way back, so each step is tried whatever became of the others.
	for _, step := range append([]step{next.takeOver}, next.sending()...) {
		if err := next.run(&next.built, step); err != nil {
			a.log.Error("a part of the new config could not start", "error", err)
		}
	}
	a.log.Info("the config's edit is in force", "channels", len(next.accounts))
	return next.run(&next.listening, next.resume)
}

// reloadProblems says in what the config's files differ from what is in force.
func (a *App) reloadProblems() (problems []string) {
	if refusal := a.refusal.Load(); refusal != nil {
		problems = append(problems, "the config's edit is not in force: "+*refusal)
	}
	if waiting := a.awaitingRestart(); len(waiting) > 0 {
		problems = append(problems, "restart the gateway to apply "+strings.Join(waiting, ", "))
	}
	return problems
}

// fixedKeys are read once.
var fixedKeys = []string{"gateway.port", "gateway.bind", "gateway.tls", "logging.maxFileBytes", "logging.keepFiles", "bus", "checkpointer"}

func (a *App) awaitingRestart() []string {
	return slices.DeleteFunc(slices.Clone(fixedKeys), func(key string) bool { return reflect.DeepEqual(a.first.Config.At(key), a.Config.At(key)) })
}

func (a *App) watchConfig() error {
	if !a.Watch {
		return nil
	}
	files, err := reload.OpenFiles(a.Config.Home)
	if err != nil {
		a.log.Warn("cannot watch the config, so an edit needs a restart or `chela config reload`", "error", err)
		return nil
	}
	w := &reload.Watcher{
		Files: files, Reload: a.Reload, Refuse: a.refuse,
		Paths: func() []string { return slices.Sorted(maps.Keys(a.now().Config.Files)) },
	}
	a.spawn(w.Run)
	return nil
}

func (a *App) addConfigMethods() error {
	gateway.ServeConfig(a.methods, gateway.Configuration{
		Config: a.Config, Redact: a.secrets.Redact,
		Apply: func() ([]string, error) {
			err := a.Reload()
			return a.now().awaitingRestart(), err
		},
	})
	return nil
}
