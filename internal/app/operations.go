package app

import (
	"context"
	"io"
	"log/slog"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/ops/logfile"
)

// openLog writes text to Options.Log and, in a gateway, JSON lines to the log file.
func (a *App) openLog() {
	a.secrets.Add(a.Config.Secrets...)
	c := a.Config.Logging
	a.setLogLevel()
	options := &slog.HandlerOptions{Level: &a.logLevel}
	handlers := []slog.Handler{slog.NewTextHandler(a.secrets.Writer(a.Log), options)}
	if a.Serve {
		file := &logfile.File{Dir: logfile.Dir(a.Config.Home), MaxBytes: int64(c.MaxFileBytes), Keep: c.KeepFiles}
		handlers = append(handlers, slog.NewJSONHandler(a.secrets.Writer(file), options))
		a.closeWith(file.Close)
	}
	a.log = slog.New(slog.NewMultiHandler(handlers...))
}

func (a *App) setLogLevel() {
	_ = a.logLevel.UnmarshalText([]byte(a.Config.Logging.Level)) // the schema has checked it
}

func (a *App) watchActivity() error {
	a.activity = activity.Watch(a.db)
	activity.Sweep(a.db)
	return nil
}

// becomeReady is the last step, and so the first to be undone.
func (a *App) becomeReady() error {
	a.ready.Store(a.Serve)
	a.onClose(func(context.Context) { a.ready.Store(false) })
	return nil
}

func (a *App) operations() gateway.Operations {
	return gateway.Operations{
		LogDir: logfile.Dir(a.Config.Home),
		Ready: func() bool {
			_, err := a.db.CountOpen()
			return a.ready.Load() && err == nil
		},
		Metrics: func(w io.Writer) error {
			return a.activity.WriteMetrics(w, convert(a.accounts, (*channel.Account).Status))
		},
	}
}
