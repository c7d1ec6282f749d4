package wire

import (
	"context"
	"fmt"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/backoff"
)

const pingPause = 30 * time.Second

// KeepAlive pings a socket until it stops answering or ctx ends.
func KeepAlive(ctx context.Context, socket *websocket.Conn) error {
	for backoff.Sleep(ctx, pingPause) == nil {
		ping, cancel := context.WithTimeout(ctx, pingPause)
		err := socket.Ping(ping)
		cancel()
		if err != nil {
			return fmt.Errorf("the socket has stopped answering: %w", err)
		}
	}
	return ctx.Err()
}
