package app_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/testkit/apptest"
)

func TestInputPastItsLimitIsRefused(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		deep := strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001)
		for _, route := range []string{"POST /v1/chat/completions", "POST /tools/invoke"} {
			got := request(t, c, route, `{"messages":[{"role":"user","content":"hi"}],"tool":"ls","extra":`+deep+`}`)
			require.Equal(t, http.StatusBadRequest, got.status, route)
		}
		require.Contains(t, request(t, c, "POST /rpc", deep).body, "10,000 levels")
		require.Contains(t, request(t, c, "POST /rpc", "["+strings.Repeat("{},", 100)+"{}]").body, "1 to 100 calls")
		_, err := heartbeat.WakeMethod.Call(t.Context(), c.Client(), heartbeat.WakeParams{Text: strings.Repeat("x", 256<<10+1)})
		require.ErrorContains(t, err, "longer than 256 KiB")
		require.Empty(t, c.Model.Requests())

		require.Contains(t, toolResult(c, owner, "exec", `{"command":"`+strings.Repeat("(", 128<<10+1)+`"}`), "longer than 128 KiB")
	})
}

func TestAnMCPServersAnswerIsLimited(t *testing.T) {
	apptest.Run(t, remoteConfig(`transport: "streamable-http"`), func(t *testing.T, c *apptest.Chela) {
		defer c.Net.Serve(remoteAddress, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			for blanks := bytes.Repeat([]byte(" "), 1<<20); ; {
				if _, err := w.Write(blanks); err != nil {
					return
				}
			}
		}))()
		apptest.Call(c, mcp.RestartMethod, mcp.ServerRef{Name: "acme"})
		require.Contains(t, fmt.Sprint(acme(c)), "too large")
	})
}
