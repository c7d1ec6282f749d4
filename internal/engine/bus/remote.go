package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Broker carries envelopes between processes.
type Broker interface {
	// Publish returns once the envelope is durable. Those of one key stay in order.
	Publish(ctx context.Context, key string, envelope []byte) error
	// Consume passes envelopes to accept until ctx ends or something fails. It
	// acknowledges one only once accept has returned nil.
	Consume(ctx context.Context, accept func(envelope []byte) error) error
}

// A DeadLetterer is a [Broker] with a place for envelopes that can never be accepted.
type DeadLetterer interface {
	DeadLetter(ctx context.Context, envelope []byte, reason string) error
}

// Remote is a bus over a broker.
type Remote struct {
	Broker Broker
	Log    *slog.Logger
	// Check completes a request that comes out of the broker. A [turn.Notice] refuses it for good.
	Check func(*turn.Request) error
	// Accept commits a request to the inbox.
	Accept func(*turn.Request) error
}

// Publish implements [Bus].
func (r Remote) Publish(ctx context.Context, req *turn.Request) error {
	req.Published = time.Now()
	envelope, err := codec.Marshal(req)
	if err != nil {
		return err
	}
	return r.Broker.Publish(ctx, string(req.Session), envelope)
}

const maxPause = 5 * time.Second

// Run takes envelopes to the inbox until ctx ends.
func (r Remote) Run(ctx context.Context) {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := r.Broker.Consume(ctx, func(envelope []byte) error { return r.take(ctx, envelope) })
		if time.Since(began) > 2*maxPause {
			failures = 1
		}
		if ctx.Err() == nil {
			r.Log.Warn("the bus is reconnecting", "error", err)
		}
		if backoff.Sleep(ctx, backoff.Delay(failures, 200*time.Millisecond, maxPause)) != nil {
			return
		}
	}
}

func (r Remote) take(ctx context.Context, envelope []byte) error {
	var req turn.Request
	err := r.accept(envelope, &req)
	malformed, ok := errors.AsType[turn.Notice](err)
	if !ok {
		return err
	}
	r.Log.Error("a message on the bus is malformed, and is set aside", "source", req.Source, "error", malformed)
	if deadLetters, ok := r.Broker.(DeadLetterer); ok {
		return deadLetters.DeadLetter(ctx, envelope, string(malformed))
	}
	return nil
}

func (r Remote) accept(envelope []byte, req *turn.Request) error {
	if err := codec.UnmarshalStrict(envelope, req); err != nil {
		return turn.Notice(fmt.Sprintf("The envelope is not a request: %v", err))
	}
	if err := r.Check(req); err != nil {
		return err
	}
	err := r.Accept(req)
	if store.Unstorable(err) {
		return turn.Notice("The database cannot hold this envelope: " + err.Error())
	}
	return err
}
