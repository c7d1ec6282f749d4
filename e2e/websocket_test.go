package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

func TestAWebSocketClientGetsWhatItMissed(t *testing.T) {
	const token = "0123456789abcdef0123456789abcdef"
	in := newInstall(t, "")
	require.Contains(t, in.fail("channels", "add", "websocket", "--token", "short", "--owner", "me"), "openssl rand")
	in.run("channels", "add", "websocket", "--token", token, "--owner", "me")
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	dial := func(p *process) (conn *websocket.Conn) {
		in.await("the channel", func() bool {
			conn, _, _ = websocket.Dial(ctx, p.url+"/channels/websocket/default", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}) //nolint:bodyclose // Dial closes the body.
			return conn != nil
		})
		return conn
	}
	type frame struct {
		Type    string `json:"type"`
		ID      string `json:"id"`
		Content string `json:"content"`
		Context string `json:"context_id"`
	}
	until := func(conn *websocket.Conn, last string) (f frame, streamed string) {
		for f.Type != last {
			f = frame{}
			require.NoError(t, wsjson.Read(ctx, conn, &f))
			if f.Type == "ai_chunk" {
				streamed += f.Content
			}
		}
		return f, streamed
	}

	gateway := in.gateway()
	conn := dial(gateway)
	require.NoError(t, wsjson.Write(ctx, conn, frame{"message", "1", "one", "work"}))
	reply, streamed := until(conn, "ai")
	require.Equal(t, []string{"echo: one", "echo: one", "work"}, []string{streamed, reply.Content, reply.Context})

	// This client leaves before it has confirmed that reply, and then the gateway dies.
	require.NoError(t, conn.CloseNow())
	gateway.kill()
	gateway = in.gateway()
	in.await("the reply to wait", func() bool { return strings.Contains(in.run("logs"), "the user is away") })
	conn = dial(gateway)
	again, _ := until(conn, "ai")
	require.Equal(t, reply.ID, again.ID)
	require.Contains(t, again.Content, "echo: one")

	require.NoError(t, wsjson.Write(ctx, conn, frame{"message", "1", "one", "work"}))
	require.NoError(t, wsjson.Write(ctx, conn, frame{"message", "2", "two", "work"}))
	reply, _ = until(conn, "ai")
	require.Equal(t, "echo: two", reply.Content)
}
