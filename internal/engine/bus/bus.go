// Package bus carries requests from the intake to the inbox, directly or through a broker.
package bus

import (
	"context"

	"github.com/chela-agent/chela/internal/turn"
)

// A Bus takes requests from the intake to the inbox.
type Bus interface {
	// Publish returns once the request is durable. Only then may its source be
	// acknowledged. Publishing the same source twice is harmless.
	Publish(ctx context.Context, req *turn.Request) error
}

// Local is the bus of a single process, on which publishing is the inbox's commit.
type Local struct {
	Accept func(*turn.Request) error
}

// Publish implements [Bus].
func (l Local) Publish(ctx context.Context, req *turn.Request) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return l.Accept(req)
}
