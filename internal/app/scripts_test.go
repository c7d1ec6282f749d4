package app_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func evaluate(c *apptest.Chela, user int64, code string) string {
	return toolResult(c, user, "eval", fmt.Sprintf(`{"code":%q}`, code))
}

func TestAScriptCallsToolsWithinItsLimits(t *testing.T) {
	apptest.Run(t, `interpreter: { timeout: 3, memoryLimit: "8mb", maxPtcCalls: 3, maxResultChars: 100 },
	  permissions: { roles: { member: { tools: ["eval", "ls", "task"], subagents: ["other"] } } }`, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("a.txt", "alpha")
		for code, want := range map[string]string{
			`const t = await tools.readFile({path: "a.txt"}); console.log("read", {n: 1}); [t.includes("alpha")]`: "[true]\n\nConsole:\nread {\"n\":1}",
			`try { await tools.exec({command: "ls"}) } catch (e) { return e.message.slice(0, 21) }`:               "exec is not available",
			`[typeof require, typeof fetch, typeof std, typeof os] + "x".repeat(200)`:                             "undefined,undefined,undefined,undefinedxx",
			"\nnull.x":                         "TypeError: cannot read property 'x' of null (line 2)",
			`for (;;) await tools.ls({})`:      "more than its 3 steps",
			`"x".repeat(5e7).split("").length`: "ran out of memory",
			`for (;;) {}`:                      "computed for more than 3000 ms",
		} {
			require.Contains(t, evaluate(c, owner, code), want, code)
		}
		got := evaluate(c, member, `(await Promise.allSettled([tools.read({path: "a"}), subagent("general-purpose", "x")])).map(r => r.reason.message.slice(0, 42))`)
		require.Contains(t, got, "read is not available")
		require.Contains(t, got, "may not start")
	})
}

const tally = "\uFEFF// @description Counts.\r\n// @uses exec, task\r\n" + `
const mark = Math.random() + ":" + Date.now();
phase("counting " + input.what);
await tools.exec({ command: "echo " + mark + " >> marks.txt" });
const found = await parallel([() => subagent("general-purpose", "left"), () => subagent("general-purpose", "right")]);
const denied = await tools.read({ path: "marks.txt" }).catch(() => "no read");
return await llm(found.join("+") + "+" + denied);`

func TestASavedWorkflowResumesAfterAKillAndAnEdit(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { maxConcurrent: 1 } }`, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("workflows/Tally.js", tally)
		c.WriteFile("workflows/bad name.js", "1")
		require.Regexp(t, `(?s)tally: Counts\..*research.*bad name.js cannot be used`, c.Chat(owner, "/workflows"))
		require.Contains(t, c.Chat(member, "/workflows run tally"), "no workflow")

		c.Model.Respond(slowSubagents)
		c.Chat(owner, `/workflows run tally {“what”: “sheep”}`)
		c.Pass(90 * time.Second)
		c.Kill()
		c.WriteFile("workflows/Tally.js", `return "another path"`)
		c.Start()
		c.Pass(5 * time.Minute)
		require.Equal(t, []string{"counting sheep", "echo: echo: left+echo: right+no read"}, c.Received(owner)[2:])
		require.Equal(t, 1, strings.Count(c.ReadFile("marks.txt"), "\n"))
		require.Contains(t, c.Chat(owner, "/workflows runs"), "): ok")

		addJob(c, schedule.When{At: "1m"}, schedule.Payload{Workflow: "tally"})
		c.Pass(2 * time.Minute)
		require.Equal(t, "another path", lastReceived(c, owner))
		require.Equal(t, "another path", toolResult(c, owner, "workflow_tally", `{}`))
	})
}

func TestAWorkflowIsCancelledWithItsSubagents(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Say(`{"questions":["a","b","c","d"]}`))
		c.Model.Respond(slowSubagents)
		c.Chat(owner, "/workflows run research why tides turn")
		c.Pass(10 * time.Second)
		require.Equal(t, "Looking into: a · b · c", lastReceived(c, owner))
		id := regexp.MustCompile(`\((\w+)\): running`).FindStringSubmatch(c.Chat(owner, "/workflows runs"))[1]
		c.Chat(owner, "/workflows cancel "+id)
		c.Pass(time.Hour)
		require.Len(t, c.Model.Requests(), 4)
		require.Contains(t, c.Chat(owner, "/workflows status "+id), "stopped")
	})
}
