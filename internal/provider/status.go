package provider

import (
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	probeTokens  = 16
	probeTimeout = 2 * time.Minute
)

// KeyStatus is how one key stands with one model. It names the key by position only.
type KeyStatus struct {
	Number int
	// Problem is the failure that has put the key on a cooldown, or failed its probe.
	Problem *llm.Error
	Until   time.Time
	// Latency is how long a probe took to succeed.
	Latency time.Duration
}

// Describe returns what is known about a model, and asks its server if that can tell.
func (r *Registry) Describe(ctx context.Context, ref string) (llm.Info, error) {
	m, err := r.model(ref)
	if err != nil {
		return llm.Info{}, err
	}
	return m.info(ctx), nil
}

// Status reports on each key of a model. With probe, it first sends each a tiny
// request, which ends or starts a cooldown like any other.
func (r *Registry) Status(ctx context.Context, ref string, probe bool) ([]KeyStatus, error) {
	m, err := r.model(ref)
	if err != nil {
		return nil, err
	}
	keys := make([]KeyStatus, len(m.keys))
	for i := range keys {
		status := &keys[i]
		status.Number = i + 1
		if probe {
			status.Latency, err = r.probe(ctx, route{m, i})
			if err != nil && !errors.As(err, &status.Problem) {
				return nil, err
			}
		}
		if c, ok := r.health.cooling(route{m, i}); ok {
			status.Problem, status.Until = c.cause, c.until
		}
	}
	return keys, nil
}

func (r *Registry) probe(ctx context.Context, route route) (time.Duration, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, turn.Notice("The probe got no answer in two minutes."))
	defer cancel()
	start := time.Now()
	req := &llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Say OK."}}, MaxTokens: probeTokens}
	if _, err := r.attempt(ctx, route, req, &relay{stream: func(llm.Delta) {}}); err != nil {
		return 0, err
	}
	return time.Since(start), nil
}
