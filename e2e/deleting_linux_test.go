package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestDeletingAConversationEndsItsBackgroundCommandsAndNoOthers(t *testing.T) {
	in := newInstall(t, "")
	in.model.Respond(fakemodel.Echo)
	in.gateway()
	in.model.Script(fakemodel.Call("exec", `{"background":true,"command":"echo zeppelin > a; rm a; cat"}`))
	require.Contains(t, in.run("agent", "my zeppelin"), "is running")
	id := in.conversations()[0]
	in.run("sessions", "reset", "main")
	in.model.Script(fakemodel.Call("exec", `{"background":true,"command":"cat # balloon"}`))
	require.Contains(t, in.run("agent", "go"), "is running")

	in.run("sessions", "delete", "main", id)
	in.model.Script(fakemodel.Call("tool_call", `{"name":"process","arguments":{"action":"list"}}`))
	list := in.run("agent", "list")
	require.Regexp(t, `running for.*balloon|balloon.*running for`, list)
	require.NotContains(t, list, "zeppelin")
	in.await("the text to be gone", func() bool { return len(in.holding("zeppelin")) == 0 })
	require.NotContains(t, fmt.Sprint(in.model.Requests()), "Tell the user what matters")
}
