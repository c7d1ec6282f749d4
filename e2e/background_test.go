package e2e

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const oneSlot = `agents: { defaults: { maxConcurrent: 1 } }`

// killAt answers as respond does, except that the first request to contain text hangs.
// The function that it returns kills a gateway during that request, and starts another.
func (in *install) killAt(text string, respond func(fakemodel.Request) fakemodel.Reply) func(*process) {
	var reached atomic.Bool
	in.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		if strings.Contains(r.Last().Text, text) && !reached.Swap(true) {
			return fakemodel.Reply{Text: "too late", Delay: time.Hour}
		}
		return respond(r)
	})
	return func(p *process) {
		in.await("the model to be asked", reached.Load)
		p.kill()
		in.gateway()
	}
}

// settled returns all that the owner has got, once n have come and nothing is open.
func (in *install) settled(n int) []string {
	in.replies(owner, n)
	in.telegram.Say(owner, "/start")
	all := in.replies(owner, n+1)
	require.Contains(in.t, all[len(all)-1], "Hello")
	return all[:len(all)-1]
}

func TestABriefingArrivesOnceThoughTheGatewayIsKilled(t *testing.T) {
	in := newInstall(t, oneSlot)
	id := strings.Split(strings.Split(in.run("cron", "add", "--cron", "0 7 1 1 *", "--message", "brief me"), "(")[1], ")")[0]
	in.model.Script(fakemodel.Exec("echo sunny | tee -a weather.txt"))
	kill := in.killAt("sunny", fakemodel.Echo)
	p := in.gateway()
	in.run("cron", "run", id)
	kill(p)
	require.Equal(t, []string{"result: sunny"}, in.settled(1))
	require.Equal(t, "sunny\n", in.read("workspace/weather.txt"))
	require.Regexp(t, id+` +ok +delivered`, in.run("cron", "runs", id))
}

func TestAReminderThatFellDueDuringDowntimeArrivesOnce(t *testing.T) {
	in := newInstall(t, oneSlot)
	_, warning, err := in.try("cron", "add", "--at", "1ms", "--remind", "Take the bread out")
	require.NoError(t, err)
	require.Contains(t, warning, "only while `chela gateway` does")
	p := in.gateway()
	in.await("the reminder", func() bool { return strings.Contains(in.run("cron", "runs"), "delivered") })
	p.kill()
	in.gateway()
	require.Equal(t, []string{"⏰ Take the bread out"}, in.settled(1))
	require.Empty(t, in.model.Requests())
}

func TestAWatchedChangeIsToldOnceThoughTheGatewayIsKilled(t *testing.T) {
	in := newInstall(t, oneSlot)
	in.write("workspace/page.html", "<p>Sold out</p>\n")
	kill := in.killAt("+<p>In stock", func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("It is in stock.") })
	p := in.gateway()
	in.run("cron", "add", "--every", "1s", "--watch", "cat page.html")
	runs := func(n int) func() bool {
		return func() bool { return strings.Count(in.run("cron", "runs"), " ok ") >= n }
	}
	in.await("a first look", runs(1))
	in.write("workspace/page.html", "<p>In stock</p>\n")
	kill(p)
	in.replies(owner, 1)
	in.await("another look", runs(strings.Count(in.run("cron", "runs"), " ok ")+1))
	require.Equal(t, []string{"It is in stock."}, in.settled(1))
	require.Len(t, in.model.Requests(), 2)
}

func TestResearchFansOutAndArrivesOnceThoughTheGatewayIsKilled(t *testing.T) {
	for _, settings := range []string{"", oneSlot} {
		t.Run(settings, func(t *testing.T) {
			in := newInstall(t, settings)
			in.model.Script(fakemodel.Call("tool_call", `{"name":"workflow_research","arguments":{"topic":"tides"}}`), fakemodel.Say(`{"questions":["moon","wind","coast"]}`))
			kill := in.killAt("source: wind", fakemodel.Echo)
			p := in.gateway()
			in.telegram.Say(owner, "look into tides")
			in.await("the progress to be confirmed", func() bool {
				return len(in.telegram.Sent(owner)) == 1 && strings.Contains(in.run("status", "--json"), `"waiting": 0`)
			})
			kill(p)
			got := in.settled(2)
			require.Len(t, got, 2)
			require.Regexp(t, `(?s)source: moon.*source: wind.*source: coast`, got[1])
		})
	}
}

func TestAgentsAreAddedAndRemovedAtTheTerminal(t *testing.T) {
	in := newInstall(t, "// mine\n")
	require.Regexp(t, `main \(default\).*\nbooks +Chela +fake/two`, in.run("agents", "add", "Books", "--model", "fake/two"))
	require.Contains(t, in.fail("agents", "add", "a b"), "letters, digits")
	require.Contains(t, in.fail("agents", "remove", "main"), "default agent")
	in.model.Script(fakemodel.Call("eval", `{"code":"(await tools.ls({})).includes('SOUL.md') && 6 * 7"}`))
	require.Contains(t, in.run("agent", "--agent", "books", "sum"), "result: 42")
	require.Equal(t, "two", in.model.LastRequest().Model)
	require.NotContains(t, in.run("agents", "remove", "books"), "books")
	require.Contains(t, in.read("chela.json"), "// mine")
}
