package channel

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
)

// Insist stores a message that its service will not send again. It tries until that works, and
// at least once although ctx has ended.
func Insist(ctx context.Context, log *slog.Logger, store func(context.Context) error) error {
	for failures := 1; ; failures++ {
		err := store(context.WithoutCancel(ctx))
		if err == nil {
			return nil
		}
		log.Warn("cannot store a message that will not come again; trying again", "error", err)
		if backoff.Sleep(ctx, backoff.Delay(failures, time.Second, maxReconnectPause)) != nil {
			log.Error("a message is lost, since it could not be stored before the channel stopped", "error", err)
			return fmt.Errorf("store a message: %w", err)
		}
	}
}
