package wire_test

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

func TestAKeptConnectionThatTheServerDropsIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network, requests := &memnet.Network{}, 0
		defer network.Serve("127.0.0.1:1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if requests++; requests == 2 {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, `"pong"`)
		}))()
		e := &wire.Endpoint{
			BaseURL: "http://127.0.0.1:1", HTTP: &http.Client{Transport: &http.Transport{DialContext: network.DialContext}},
			Timeouts: wire.Timeouts{FirstByte: time.Minute, Idle: time.Minute, Total: time.Minute}, Redact: func(s string) string { return s },
		}
		for range 2 {
			var answer string
			require.NoError(t, e.Query(t.Context(), "/", "ping", &answer))
			require.Equal(t, "pong", answer)
			synctest.Wait()
		}
		require.Equal(t, 3, requests)
	})
}
