package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
)

// stubborn is a server that prints a banner, starts a helper and outlives its input.
const stubborn = `sleep 600 & echo $$ $! >>"$0.pids"; echo "Welcome!"
while read -r line; do
  id=${line#*'"id":'}; id=${id%%,*}
  case $line in
  *'"initialize"'*) answer='"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
  *'"tools/list"'*) answer='"result":{"tools":[{"name":"pid","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*) answer='"result":{"content":[{"type":"text","text":"'$$'"}]}' ;;
  *'"id":'*) answer='"error":{"code":-32601,"message":"unknown"}' ;;
  *) continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'$id,$answer'}'
done
wait`

func TestOneMCPProcessServesAllSessionsIsRestartedAndDiesWithTheGateway(t *testing.T) {
	in := newInstall(t, `mcpServers: {sh: {command: "sh", args: ["~/.chela/server.sh"]}}`)
	in.write("server.sh", stubborn)
	process := in.gateway()
	require.Regexp(t, `sh +ready`, in.run("mcp", "list"))
	client := &rpc.Client{URL: process.url, Token: strings.TrimSpace(in.run("gateway", "token")), HTTP: http.DefaultClient}
	pids := func() []string { return strings.Fields(in.read("server.sh.pids")) }
	ask := func(ctx context.Context, want string) error {
		result, err := gateway.ToolsExecute.Call(ctx, client, gateway.ToolCall{Name: "mcp__sh__pid"})
		if err == nil && result.Text != want {
			err = fmt.Errorf("%q answered in place of %s", result.Text, want)
		}
		return err
	}
	var sessions errgroup.Group
	for range 100 {
		sessions.Go(func() error { return ask(t.Context(), pids()[0]) })
	}
	require.NoError(t, sessions.Wait())
	require.Len(t, pids(), 2)

	first, _ := strconv.Atoi(pids()[0])
	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	in.await("the restart", func() bool { return len(pids()) == 4 })
	require.NoError(t, ask(t.Context(), pids()[2]))
	require.Contains(t, in.run("mcp", "list", "--json"), "signal: killed")

	process.kill()
	for _, pid := range pids() {
		in.await("the end of "+pid, func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}
