package wire_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

// brittle fails each write once it is broken, after taking a part.
type brittle struct {
	net.Conn
	broken *atomic.Bool
}

func (b brittle) Write(p []byte) (int, error) {
	if b.broken.Swap(false) {
		return 1, syscall.EPIPE
	}
	return b.Conn.Write(p)
}

func TestAKeptConnectionThatTheServerDropsIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, requests := &memnet.Network{}, 0
		defer network.Serve("127.0.0.1:1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			question, _ := io.ReadAll(r.Body)
			requests++
			if requests == 2 {
				panic(http.ErrAbortHandler)
			}
			_, _ = w.Write(question)
		}))()
		var broken atomic.Bool
		dial := func(ctx context.Context, kind, address string) (net.Conn, error) {
			conn, err := network.DialContext(ctx, kind, address)
			return brittle{conn, &broken}, err
		}
		e := &wire.Endpoint{
			BaseURL: "http://127.0.0.1:1", HTTP: &http.Client{Transport: &http.Transport{DialContext: dial}},
			Timeouts: wire.Timeouts{FirstByte: time.Minute, Idle: time.Minute, Total: time.Minute}, Redact: func(s string) string { return s },
		}
		for _, question := range []string{"on a new connection", "dropped after the request", "dropped within the request"} {
			broken.Store(strings.Contains(question, "within"))
			var answer string
			require.NoError(t, e.Query(t.Context(), "/", question, &answer))
			require.Equal(t, question, answer)
			synctest.Wait()
		}
		require.Equal(t, 4, requests)
	})
}
