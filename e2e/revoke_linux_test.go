package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestRevokingATokenEndsItsBackgroundCommandsAndNoOthers(t *testing.T) {
	in := newInstall(t, "")
	in.model.Respond(fakemodel.Echo)
	url := in.gateway().url
	token := strings.Fields(in.run("tokens", "create", "laptop", "--role", "owner"))[0]
	in.model.Script(fakemodel.Call("exec", `{"background":true,"command":"cat # of the laptop"}`))
	result, err := gateway.AgentRun.Call(t.Context(), &rpc.Client{URL: url, Token: token, HTTP: http.DefaultClient}, gateway.RunParams{Message: "go"})
	require.NoError(t, err)
	require.Contains(t, result.Text, "is running")
	in.model.Script(fakemodel.Call("exec", `{"background":true,"command":"cat"}`))
	require.Contains(t, in.run("agent", "go"), "is running")

	require.Contains(t, in.run("tokens", "revoke", "laptop"), "are kept")
	var list string
	in.await("the command to end", func() bool {
		in.model.Script(fakemodel.Call("tool_call", `{"name":"process","arguments":{"action":"list"}}`))
		list = in.run("agent", "list")
		return strings.Count(list, "running for") == 1
	})
	require.Regexp(t, `stopped by.*laptop|laptop.*stopped by`, list)
	require.NotContains(t, fmt.Sprint(in.model.Requests()), "Tell the user what matters")
}
