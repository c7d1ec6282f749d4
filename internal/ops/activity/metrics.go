package activity

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/store"
)

// counter takes only labels from small sets: never a session, a sender or a text.
func (m *Monitor) counter(format string, labels ...any) *metrics.Counter {
	return m.counters.GetOrCreateCounter(fmt.Sprintf(format, labels...))
}

var turnSeconds = []float64{0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800}

func (m *Monitor) countTurn(e store.Ending) {
	m.counter("chela_turns_total{origin=%q,status=%q}", e.Request.Origin, e.Status).Inc()
	if u := e.Usage; u.Total() > 0 {
		m.counter(`chela_tokens_total{kind="input"}`).Add(u.Input)
		m.counter(`chela_tokens_total{kind="output"}`).Add(u.Output)
		m.counter(`chela_tokens_total{kind="cache_read"}`).Add(u.CacheRead)
		m.counter(`chela_tokens_total{kind="cache_write"}`).Add(u.CacheWrite)
	}
	if sent := e.Request.Time; !sent.IsZero() {
		m.counters.GetOrCreatePrometheusHistogramExt("chela_turn_duration_seconds", turnSeconds).Update(max(0, time.Since(sent).Seconds()))
	}
}

// WriteMetrics writes Prometheus's text format.
func (m *Monitor) WriteMetrics(w io.Writer, channels []channel.Status) error {
	open, err := m.db.CountOpen()
	outbox, outboxErr := m.db.CountOutbox()
	stuck, stuckErr := m.stuck()
	if err := errors.Join(err, outboxErr, stuckErr); err != nil {
		return err
	}
	gauge := func(value int64, format string, labels ...any) {
		metrics.WriteGaugeFloat64(w, fmt.Sprintf(format, labels...), float64(value))
	}
	var faults int64
	for _, s := range stuck {
		if !s.Waiting {
			faults++
		}
	}
	gauge(int64(open), "chela_turns_open")
	gauge(faults, "chela_stuck")
	gauge(int64(outbox.Waiting), "chela_replies_waiting")
	gauge(int64(outbox.Failed), "chela_replies_refused")
	for _, c := range channels {
		gauge(map[bool]int64{true: 1}[c.Stopped], "chela_channel_stopped{channel=%q,account=%q}", c.Channel, c.Account)
	}
	for _, c := range channels {
		gauge(max(0, c.LastMessage.Unix()), "chela_channel_last_message_timestamp_seconds{channel=%q,account=%q}", c.Channel, c.Account)
	}
	if m.db.Shared() {
		metrics.WriteCounterUint64(w, "chela_postgres_statements_total", uint64(m.db.Queries()))
	}
	m.counters.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
	return nil
}
