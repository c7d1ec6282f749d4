package app_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/apptest"
)

// A revocable is a channel whose token can be revoked.
type revocable struct {
	chat.Channel
	revoked atomic.Bool
}

func (r *revocable) Listen(ctx context.Context, _ chat.Receiver) error {
	if r.revoked.Load() {
		return &chat.PermanentError{Err: errors.New("its *token* is revoked")}
	}
	<-ctx.Done()
	return nil
}

func TestOwnersAreToldOnceOfEachTimeThatAChannelStops(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		// A program may give its own channel the name of a built-in one that the config does not have.
		adapter := &revocable{}
		c.Extras.Channels = []app.OwnChannel{{Name: "whatsapp", Settings: channel.NewConfig(), Adapter: adapter}}
		const notice = "The channel whatsapp has stopped: its *token* is revoked"
		for _, step := range []struct {
			revoked bool
			want    []string
		}{{true, []string{notice}}, {true, []string{notice}}, {false, []string{notice}}, {true, []string{notice, notice}}} {
			adapter.revoked.Store(step.revoked)
			c.Restart()
			c.Pass(2 * time.Minute)
			require.Equal(t, step.want, c.Received(apptest.Owner))
		}
	})
}
