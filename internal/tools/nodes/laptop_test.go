package nodes_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/ops/nodehost"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// A slowLine carries 10 KB a second to the gateway.
type slowLine struct {
	c     *apptest.Chela
	dials atomic.Int32
}

type slowConn struct{ net.Conn }

func (l *slowLine) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	l.dials.Add(1)
	conn, err := l.c.Net.DialContext(ctx, network, address)
	return slowConn{conn}, err
}

func (c slowConn) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(len(p)) * time.Second / 10_000)
	return c.Conn.Write(p)
}

func TestALaptopOnASlowLineSendsAFileAndComesBackAfterAnOutage(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		user, line, content := t.TempDir(), &slowLine{c: c}, strings.Repeat("é", 300_000)
		require.NoError(t, os.WriteFile(filepath.Join(user, ".notes"), []byte(content), 0o600))
		host, err := nodehost.New(nodehost.Options{
			Host: setting.Host{Home: filepath.Join(user, ".chela"), Vars: setting.Vars{"HOME": user}}, Say: func(string, ...any) {}, Dialer: line,
			Settings: nodehost.Settings{Gateway: apptest.URL, Name: "laptop", Commands: nodehost.Off, Read: []string{"~"}},
		})
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { _ = host.Run(ctx) })
		c.Pass(5 * time.Second)
		c.Telegram.Press(owner, last(c).Buttons["Approve"])
		c.Pass(10 * time.Minute)

		dials := line.dials.Load()
		c.Model.Script(fakemodel.Call("nodes", `{"action":"fetch","path":"~/.notes"}`))
		c.Telegram.Say(owner, "go")
		c.Pass(10 * time.Second)
		other, err := gateway.ToolsExecute.Call(t.Context(), c.Client(), gateway.ToolCall{Name: "nodes", Args: []byte(`{"action":"read","path":"~/none"}`)})
		require.NoError(t, err)
		require.Contains(t, other.Text, "does not exist", "a call that starts meanwhile is answered too")
		c.Pass(2 * time.Minute)
		require.True(t, content == c.ReadFile("downloads/notes"), c.Received(owner))
		require.Equal(t, dials, line.dials.Load(), "the connection has held")

		c.Stop()
		time.Sleep(10 * time.Minute)
		require.InDelta(t, 26, line.dials.Load()-dials, 3, "the pauses grow to 30 s")
		c.Start()
		c.Pass(31 * time.Second)
		require.True(t, apptest.Call(c, machine.ListMethod, rpc.None{}).Nodes[0].Connected)
	})
}
