package provider

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/backoff"
	"github.com/chela-agent/chela/internal/llm"
)

const (
	maxRetries = 3
	// maxPause is the longest Retry-After that is worth holding a turn for.
	maxPause = 2 * time.Minute
)

// retrying repeats a model call, and only that, after a failure that may pass.
type retrying struct{ llm.Model }

func (r retrying) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	for failures := 1; ; failures++ {
		reply, err := r.Model.Generate(ctx, req, stream)
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok || !failure.Transient() || failures > maxRetries || failure.RetryAfter > maxPause {
			return reply, err
		}
		if err := backoff.Sleep(ctx, cmp.Or(failure.RetryAfter, backoff.Delay(failures, time.Second, maxPause))); err != nil {
			return reply, err
		}
		stream(llm.Delta{Restart: true})
	}
}
