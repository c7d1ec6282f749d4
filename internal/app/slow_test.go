package app_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestABodyThatNeverEndsIsRefusedButALongTurnIsAwaited(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		conn, err := c.Net.DialContext(t.Context(), "tcp", "127.0.0.1:18789")
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		_, err = io.WriteString(conn, "POST /rpc HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer "+apptest.Token+"\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{")
		require.NoError(t, err)
		began := time.Now()
		answer, err := io.ReadAll(conn)
		require.NoError(t, err)
		require.Contains(t, string(answer), http.StatusText(http.StatusRequestTimeout))
		require.Equal(t, 5*time.Minute, time.Since(began).Round(time.Minute))

		steps := 0
		c.Model.Respond(func(fakemodel.Request) fakemodel.Reply {
			time.Sleep(50 * time.Second)
			steps++
			if steps < 8 {
				return fakemodel.Call("write", `{"path": "a", "content": "`+time.Now().String()+`"}`)
			}
			return fakemodel.Say("Done.")
		})
		require.Equal(t, "Done.", c.Ask("take your time").Text)
	})
}
