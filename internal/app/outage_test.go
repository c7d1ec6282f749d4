package app_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

const delayNotice = "The provider fake is down or cannot be reached, so this will take longer. I keep trying for up to 6 hours, and /stop ends the wait."

// modelDown makes the model's service answer 503 until the returned function is called.
func modelDown(c *apptest.Chela) (up func()) {
	c.Model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Status: http.StatusServiceUnavailable} })
	return func() { c.Model.Respond(slow(0)) }
}

func TestAMessageWaitsOutAnOutageOfTheModel(t *testing.T) {
	for name, meanwhile := range map[string]func(*apptest.Chela){
		"a short one": func(c *apptest.Chela) { c.Pass(15 * time.Second) },
		"hours":       func(c *apptest.Chela) { c.Pass(5 * time.Hour) },
		"with a kill": func(c *apptest.Chela) {
			c.Pass(time.Minute)
			c.Kill()
			c.Start()
			c.Pass(time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				up := modelDown(c)
				c.Telegram.Say(owner, "hello")
				meanwhile(c)
				require.Equal(t, []string{delayNotice}, c.Received(owner))
				up()
				c.Pass(30 * time.Second)
				require.Equal(t, []string{delayNotice, "echo: hello"}, c.Received(owner))
				require.Len(t, c.Model.LastRequest().Messages, 1, "the tries leave nothing in history")
			})
		})
	}
}

func TestATurnThatWaitsForTheModelHoldsNoSlotAndRepeatsNoCommand(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {maxConcurrent: 1}}`, func(t *testing.T, c *apptest.Chela) {
		var down atomic.Bool
		down.Store(true)
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			switch last := r.Last(); {
			case strings.HasSuffix(last.Text, "pay"):
				return fakemodel.Reply{Calls: []llm.Call{{Name: "append", Args: `{"path":"ledger.txt","content":"paid"}`}}}
			case last.Role == llm.Tool && down.Load():
				return fakemodel.Reply{Status: http.StatusServiceUnavailable}
			}
			return fakemodel.Say("done")
		})
		c.Telegram.Say(owner, "pay")
		c.Pass(time.Minute)
		for range 25 {
			before := len(c.Received(member))
			c.Telegram.Say(member, "hello")
			c.Pass(time.Second)
			require.Len(t, c.Received(member), before+1)
		}
		down.Store(false)
		c.Pass(30 * time.Second)
		require.Equal(t, []string{delayNotice, "done"}, c.Received(owner))
		require.Equal(t, 1, strings.Count(c.ReadFile("ledger.txt"), "paid"))
	})
}

func TestAJobWaitsOutAnOutageOfTheModelInSilence(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		apptest.Call(c, schedule.AddMethod, schedule.Spec{Schedule: schedule.When{At: "1m"}, Payload: schedule.Payload{Message: "brief me"}})
		up := modelDown(c)
		c.Pass(time.Hour)
		require.Empty(t, c.Received(owner))
		up()
		c.Pass(30 * time.Second)
		require.Len(t, c.Received(owner), 1)
		require.Contains(t, c.Received(owner)[0], "brief me")
	})
}

func TestStatusNamesATurnThatWaitsForTheModelAtOnce(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		up := modelDown(c)
		require.Equal(t, delayNotice, c.Chat(owner, "hello"))
		stuck := apptest.Call(c, monitor.StatusMethod, rpc.None{}).Activity.Stuck
		require.Len(t, stuck, 1)
		require.Equal(t, "waiting for the model's service to come back", stuck[0].Doing)
		require.True(t, stuck[0].Waiting, "it is no fault of the gateway's")
		up()
		c.Pass(30 * time.Second)
		require.Empty(t, apptest.Call(c, monitor.StatusMethod, rpc.None{}).Activity.Stuck)
	})
}

func TestTheWaitForTheModelEnds(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		up := modelDown(c)
		began := time.Now()
		result := c.Ask("hello")
		require.Equal(t, turn.Failed, result.Status, "a caller that waits gets an error")
		require.Less(t, time.Since(began), 15*time.Second)

		require.Equal(t, delayNotice, c.Chat(owner, "one"))
		require.Equal(t, "Stopped.", c.Chat(owner, "/stop"))

		require.Equal(t, delayNotice, c.Chat(owner, "two"))
		c.Pass(6*time.Hour - time.Minute)
		require.Len(t, c.Received(owner), 3)
		c.Pass(2 * time.Minute)
		require.Contains(t, c.Received(owner)[3], "I have given up waiting for the model, which I do for up to 6 hours. The provider fake is down")

		up()
		c.Pass(time.Hour)
		require.Len(t, c.Received(owner), 4)
	})
}

func TestTriesThatMayBeChargedForAreFew(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "half a reply", Cut: true} })
		c.Telegram.Say(owner, "hello")
		c.Pass(time.Hour)
		require.Len(t, c.Model.Requests(), 7, "four at once, and three more")
		require.Contains(t, lastReceived(c, owner), "Try again in a while")
	})
}

func TestATimeoutDuringAnOutageDoesNotEndTheWait(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		up := modelDown(c)
		require.Equal(t, delayNotice, c.Chat(owner, "hello"))
		c.Model.Script(fakemodel.Reply{Status: http.StatusGatewayTimeout})
		up()
		c.Pass(time.Minute)
		require.Equal(t, []string{delayNotice, "echo: hello"}, c.Received(owner))
	})
}

func TestNobodyIsBlockedBehindATurnThatWaitsForTheModel(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		up := modelDown(c)
		sent := apptest.Call(c, gateway.ChatSend, gateway.SendParams{Outgoing: gateway.Outgoing{Message: "first"}})
		for _, when := range []string{"before the wait", "during it"} {
			began := time.Now()
			require.Contains(t, c.Ask("next").Text, "An earlier message in this session is waiting", when)
			require.Less(t, time.Since(began), 15*time.Second)
		}
		up()
		require.Equal(t, "echo: first", apptest.Call(c, gateway.AgentWait, gateway.WaitParams{Run: sent.Run}).Text)
	})
}

func TestTheSenderHearsOnceOfAnOutageThatHoldsUpSubagents(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		task := func(text string) llm.Call {
			return llm.Call{Name: "task", Args: `{"subagent_type":"general-purpose","description":"` + text + `"}`}
		}
		c.Model.Script(fakemodel.Reply{Calls: []llm.Call{task("one"), task("two")}})
		up := modelDown(c)
		c.Telegram.Say(owner, "delegate")
		c.Pass(time.Hour)
		require.Equal(t, []string{delayNotice}, c.Received(owner))
		up()
		c.Pass(30 * time.Second)
		require.Len(t, c.Received(owner), 2)
	})
}

func TestAWorkflowWaitsOutAnOutageOfTheModel(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("workflows/greet.js", `return await llm("hello")`)
		// The fake clock stands still while a script's process runs, so the service asks for a
		// pause that is too long to be sat out within the call.
		down := fakemodel.Reply{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"600"}}}
		c.Model.Script(down, down)
		require.Contains(t, c.Chat(owner, "/workflows run greet"), "Started")
		c.Pass(15 * time.Minute)
		require.Len(t, c.Received(owner), 1)
		c.Pass(6 * time.Minute)
		require.Equal(t, "echo: hello", lastReceived(c, owner))
	})
}

func TestANewConversationEndsTheWaitForTheModel(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		up := modelDown(c)
		require.Equal(t, delayNotice, c.Chat(owner, "old"))
		require.Equal(t, "Started a new conversation. I have dropped what was waiting for the model.", c.Chat(owner, "/new"))
		up()
		require.Equal(t, "echo: new", c.Chat(owner, "new"))
		c.Pass(time.Hour)
		require.Len(t, c.Received(owner), 3)
	})
}
