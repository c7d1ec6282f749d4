package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestACommandCutByAKillIsNotRunAgain(t *testing.T) {
	in := newInstall(t, "")
	first := fakemodel.Exec("echo first >> effects.log; sleep 600")
	first.Calls = append(first.Calls, fakemodel.Exec("echo second >> effects.log").Calls...)
	in.model.Script(first, fakemodel.Say("done"))
	gateway := in.gateway()
	in.telegram.Say(owner, "go")
	in.await("the command to start", func() bool { return in.read("workspace/effects.log") != "" })
	gateway.kill()

	in.gateway()
	require.Equal(t, []string{"done"}, in.replies(owner, 1))
	require.Equal(t, "first\nsecond\n", in.read("workspace/effects.log"))
	require.Contains(t, in.model.LastRequest().Messages[2].Text, "interrupted, outcome unknown")
}

func TestStopEndsAHungCommandAtOnce(t *testing.T) {
	in := newInstall(t, "")
	in.model.Script(fakemodel.Exec("trap '' TERM INT; echo up > started; sleep 600 & wait"))
	in.gateway()
	in.telegram.Say(owner, "hang")
	in.await("the command to start", func() bool { return in.read("workspace/started") != "" })

	began := time.Now()
	in.telegram.Say(owner, "/stop")
	in.telegram.Say(owner, "hello")
	require.Equal(t, []string{"Stopped.", "echo: hello"}, in.replies(owner, 2))
	require.Less(t, time.Since(began), 2*time.Second)
}

func TestOnlyOneGatewayHoldsAHome(t *testing.T) {
	in := newInstall(t, "")
	first := in.gateway()
	require.Contains(t, in.fail("gateway"), "a gateway is already running")
	first.kill()

	second := in.gateway()
	require.Equal(t, "echo: hi\n", in.run("agent", "hi"))
	require.NoError(t, second.Process.Signal(syscall.SIGTERM))
	require.NoError(t, second.Wait())
}
