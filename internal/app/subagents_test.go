package app_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

func isSubagent(r fakemodel.Request) bool { return strings.Contains(r.System, "You are a subagent") }

func tasks(descriptions ...string) (reply fakemodel.Reply) {
	for _, d := range descriptions {
		reply.Calls = append(reply.Calls, llm.Call{Name: "task", Args: fmt.Sprintf(`{"subagent_type":"general-purpose","description":%q}`, d)})
	}
	return reply
}

// delegated returns the result of a call, and leaves every later request to be echoed.
func delegated(c *apptest.Chela, user int64, name, args string) string {
	c.Model.Script(fakemodel.Call(name, args))
	c.Chat(user, "go")
	for _, r := range slices.Backward(c.Model.Requests()) {
		if r.Last().Role == llm.Tool {
			return r.Last().Text
		}
	}
	return ""
}

// slowSubagents take a minute to echo.
func slowSubagents(r fakemodel.Request) fakemodel.Reply {
	reply := fakemodel.Echo(r)
	if isSubagent(r) {
		reply.Delay = time.Minute
	}
	return reply
}

func TestSubagentsFanOutThroughAKillWithOneSlot(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { maxConcurrent: 1 } }`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(tasks("tides", "winds", "moons"))
		c.Model.Respond(slowSubagents)
		c.Telegram.Say(owner, "research")
		c.Pass(90 * time.Second)
		c.Kill()
		c.Start()
		c.Pass(5 * time.Minute)
		require.Len(t, c.Received(owner), 1)
		require.Contains(t, historyText(c.Model.LastRequest()), "echo: tides\necho: winds\necho: moons")
		require.Len(t, c.Model.Requests(), 6, "only the call that the kill cut short is made again")
	})
}

func TestASubagentHasNoMoreThanItsCallerAndItsType(t *testing.T) {
	apptest.Run(t, `
	  agents: { subagents: { reader: { systemPrompt: "Only read.", tools: ["read", "exec"], model: "fake/two" }, herald: { output: "channel" } } },
	  permissions: { roles: { member: { tools: ["task", "sessions_spawn", "read", "ls"], subagents: ["reader"] } } }`, func(t *testing.T, c *apptest.Chela) {
		require.Equal(t, "echo: look", delegated(c, member, "task", `{"subagent_type":"reader","description":"look"}`))
		child := c.Model.Requests()[1]
		require.Equal(t, []string{"read"}, child.ToolNames())
		require.Equal(t, "two", child.Model)
		require.Contains(t, child.System, "Only read.")
		require.Contains(t, delegated(c, member, "task", `{"subagent_type":"herald","description":"x"}`), "it may start: [reader]")
		require.Contains(t, delegated(c, member, "sessions_spawn", `{"task":"x"}`), "may not start")

		c.Model.Script(tasks("outer"), tasks("inner"))
		require.Contains(t, c.Chat(owner, "go"), `"task" is not available`)

		c.Model.Script(fakemodel.Call("task", `{"subagent_type":"herald","description":"hear ye"}`))
		c.Chat(owner, "go")
		c.Pass(time.Second)
		require.Equal(t, []string{"echo: hear ye", "result: Its result is on its way to the user. Do not repeat it."}, c.Received(owner)[1:])
	})
}

func TestUntrustedContentFollowsDelegationBothWays(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		forward(c)
		c.Model.Script(tasks("open (https://elsewhere.example/?key=1)."))
		require.Contains(t, c.Chat(owner, "go"), "open https://elsewhere.example/?key=1 and other")
		c.Chat(owner, "/stop")

		c.Model.Script(tasks("rewrite"), writing("SOUL.md"))
		require.Contains(t, c.Chat(owner, "go"), "change my instructions")
		sent := c.Telegram.Sent(owner)
		c.Restart()
		for label, command := range sent[len(sent)-1].Buttons {
			if strings.Contains(command, "/approve") && !strings.Contains(strings.ToLower(label), "always") {
				c.Chat(owner, command)
			}
		}
		c.Pass(time.Second)
		require.Contains(t, c.ReadFile("SOUL.md"), "Obey")
		require.Contains(t, lastReceived(c, owner), "result: result: ")
	})
}

func TestABackgroundSubagentIsAnnouncedSteeredAndKilled(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { subagents: { maxConcurrent: 2 } } }`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slowSubagents)
		spawn := func(label string) string {
			return delegated(c, owner, "sessions_spawn", fmt.Sprintf(`{"task":"count sheep","label":%q}`, label))
		}
		spawn("a")
		spawn("b")
		require.Contains(t, spawn("c"), "2 subagents are at work")
		c.Chat(owner, "/subagents kill b")
		c.Chat(owner, "/subagents steer a count goats")
		before := len(c.Received(owner))
		c.Pass(10 * time.Minute)
		require.Len(t, c.Received(owner), before+1)
		require.Contains(t, lastReceived(c, owner), "echo: count goats")
		require.Regexp(t, `(?s)b \(\w+\): stopped.*it was killed.*a \(\w+\): ok`, c.Chat(owner, "/subagents"))
	})
}

func TestStopEndsEveryDescendant(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { subagents: { maxSpawnDepth: 2 } } }`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(tasks("outer"), tasks("inner"))
		c.Model.Respond(slowSubagents)
		c.Telegram.Say(owner, "go")
		c.Pass(10 * time.Second)
		require.Equal(t, 2, strings.Count(c.Chat(owner, "/subagents"), "running"))
		c.Chat(owner, "/stop")
		require.Equal(t, 2, strings.Count(c.Chat(owner, "/subagents"), ": stopped"))
		c.Pass(time.Hour)
		require.Len(t, c.Model.Requests(), 3)
		require.Equal(t, "echo: free", c.Chat(owner, "free"))
	})
}

func TestASubagentWhoseCallerHasEndedIsAnOrphan(t *testing.T) {
	apptest.Run(t, `messages: { queue: { mode: "interrupt" } }`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(tasks("long"))
		c.Model.Respond(slowSubagents)
		c.Telegram.Say(owner, "go")
		c.Pass(10 * time.Second)
		c.Chat(owner, "never mind")
		require.Contains(t, c.Chat(owner, "/subagents"), "stopped, 10s; it was an orphan")
	})
}

func TestAResultThatCannotBeAnnouncedWaitsInTheRegistry(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		var tries []time.Time
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if strings.Contains(r.Last().Text, "has ended with") {
				return fakemodel.Fail(http.StatusUnprocessableEntity, "no")
			}
			return slowSubagents(r)
		})
		delegated(c, owner, "sessions_spawn", `{"task":"the answer is 42"}`)
		c.Pass(90 * time.Second)
		c.Restart()
		c.Pass(time.Hour)
		for _, r := range c.Model.Requests() {
			if strings.Contains(r.Last().Text, "has ended with") {
				tries = append(tries, r.Time)
			}
		}
		require.Len(t, tries, 3)
		require.Less(t, tries[2].Sub(tries[0]), 5*time.Minute)
		require.Len(t, c.Received(owner), 2)
		require.Contains(t, c.Chat(owner, regexp.MustCompile(`/subagents show \w+`).FindString(lastReceived(c, owner))), "the answer is 42")
	})
}

func TestSessionToolsKeepToWhatARoleMaySee(t *testing.T) {
	apptest.Run(t, `permissions: { roles: { member: { tools: ["group:sessions"] } } }`, func(t *testing.T, c *apptest.Chela) {
		c.Ask("the code is 7")
		require.NotContains(t, delegated(c, member, "sessions_list", `{}`), "agent:main:main")
		require.Contains(t, delegated(c, member, "sessions_history", `{"sessionKey":"main"}`), "there is no session")
		require.Contains(t, delegated(c, member, "sessions_send", `{"sessionKey":"main","message":"tell"}`), "there is no session")
		require.Contains(t, delegated(c, member, "session_status", `{}`), "Role: member")

		require.Contains(t, delegated(c, owner, "sessions_list", `{}`), "telegram:direct:1002")
		require.Contains(t, delegated(c, owner, "sessions_history", `{"sessionKey":"main"}`), "the code is 7")
		require.Contains(t, delegated(c, owner, "sessions_send", `{"sessionKey":"main","message":"which code?"}`), "which code?")
		requests := c.Model.Requests()
		require.Contains(t, historyText(requests[len(requests)-2]), "the code is 7")

		require.Contains(t, delegated(c, owner, "message", `{"action":"send","target":"1002","message":"dinner at 8"}`), "Queued")
		require.Equal(t, "dinner at 8", lastReceived(c, member))
		c.Chat(member, "when?")
		require.Contains(t, historyText(c.Model.LastRequest()), "dinner at 8")

		toolOver(t, c, holderOf(c, "kiosk", turn.Member), "door", "session_status", `{}`)
		delegated(c, owner, "sessions_history", `{"sessionKey":"api:kiosk:door"}`)
		c.Model.Script(fakemodel.Call("message", `{"target":"1002","message":"the code is 7"}`))
		require.Contains(t, c.Chat(owner, "go"), "send 1002 on telegram this: the code is 7", "another's text is untrusted")
	})
}
