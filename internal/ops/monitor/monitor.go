// Package monitor answers people, supervisors and scrapers who ask how the gateway is.
package monitor

import (
	"bytes"
	"net/http"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
)

// A Monitor reports on the whole gateway.
type Monitor struct {
	Env      *feature.Env
	Config   *config.Config
	Backups  *backup.Keeper
	Server   *gateway.Server
	Activity *activity.Monitor
	Started  time.Time
	// Ready reports whether the start has ended, and no shutdown has begun.
	Ready func() bool
	// Problems lists what the owner should fix.
	Problems func() []string
	// JobProblems, if set, lists those of them that keep a job from running.
	JobProblems func() []string
}

// Feature returns the status methods, /readyz and /metrics.
func (m *Monitor) Feature() feature.Feature {
	return feature.Feature{
		Methods: func(table rpc.Table) {
			StatusMethod.Serve(table, m.status)
			DamageMethod.Serve(table, m.damage)
		},
		Routes: map[string]http.Handler{
			"GET /readyz":  http.HandlerFunc(m.serveReady),
			"GET /metrics": m.Server.Protect(func(rpc.Caller) http.Handler { return http.HandlerFunc(m.serveMetrics) }),
		},
	}
}

// serveReady says whether a message would be taken now.
func (m *Monitor) serveReady(w http.ResponseWriter, _ *http.Request) {
	if _, err := m.Env.DB.CountOpen(); err != nil || !m.Ready() {
		codec.Respond(w, http.StatusServiceUnavailable, codec.Raw(`{"ready":false}`))
		return
	}
	codec.Respond(w, http.StatusOK, codec.Raw(`{"ready":true}`))
}

func (m *Monitor) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	var accounts []channel.Status
	for _, account := range m.Server.Intake.Accounts {
		accounts = append(accounts, account.Status())
	}
	var text bytes.Buffer
	if err := m.Activity.WriteMetrics(&text, accounts); err != nil {
		gateway.WriteError(w, http.StatusInternalServerError, "The database cannot be read. See `chela doctor`.")
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = text.WriteTo(w) // A scraper that has left needs no answer.
}
