// Package backoff paces retries.
package backoff

import (
	"context"
	"time"
)

// Delay returns the pause after the given number of failures in a row: first
// after one, then doubling up to limit.
func Delay(failures int, first, limit time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 20), limit)
}

// Sleep waits for d, or returns the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
