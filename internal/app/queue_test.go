package app_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// sayAll sends the owner's messages a tenth of a second apart.
func sayAll(c *apptest.Chela, texts ...string) {
	for _, text := range texts {
		c.Telegram.Say(owner, text)
		c.Pass(100 * time.Millisecond)
	}
}

func TestWhatBecomesOfMessagesToABusySession(t *testing.T) {
	for mode, want := range map[string][]string{
		"collect":   {"echo: a", "echo: b\n\nc"},
		"followup":  {"echo: a", "echo: b", "echo: c"},
		"steer":     {"echo: a", "echo: b", "echo: c"}, // No tool boundary comes.
		"interrupt": {"echo: c"},
	} {
		t.Run(mode, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				require.Contains(t, c.Chat(owner, "/queue "+mode), "Queue: "+mode+", debounce:1s, cap:20, drop:summarize")
				c.Restart()
				c.Model.Respond(slow(time.Second))
				sayAll(c, "a", "b", "c")
				c.Kill()
				c.Start()
				c.Pass(time.Minute)
				require.Equal(t, want, c.Received(owner)[1:])
			})
		})
	}
}

func TestOnlyABusySessionWaitsForTheDebounce(t *testing.T) {
	apptest.Run(t, `messages: {queue: {debounceMs: 5000}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(time.Second))
		began := time.Now()
		sayAll(c, "a", "b")
		c.Pass(3 * time.Second)
		sayAll(c, "c")
		c.Pass(time.Minute)
		requests := c.Model.Requests()
		require.Len(t, requests, 2)
		require.Zero(t, requests[0].Time.Sub(began))
		require.Equal(t, 8200*time.Millisecond, requests[1].Time.Sub(began))
	})
}

func TestACorrectionJoinsAtTheNextToolBoundary(t *testing.T) {
	for mode, turns := range map[string]int{"steer": 1, "steer-backlog": 2} {
		t.Run(mode, func(t *testing.T) {
			apptest.Run(t, `messages: {queue: {mode: "`+mode+`"}}, agents: {redactPii: ["email"]}`, func(t *testing.T, c *apptest.Chela) {
				c.Model.Script(fakemodel.Reply{Delay: time.Second, Calls: []llm.Call{
					{Name: "write", Args: `{"path":"one","content":"1"}`}, {Name: "write", Args: `{"path":"two","content":"2"}`},
				}})
				sayAll(c, "write both", "use the other file of a@example.com")
				c.Pass(time.Minute)
				require.Equal(t, []string{"1", ""}, []string{c.ReadFile("one"), c.ReadFile("two")})
				require.Len(t, c.Received(owner), turns)
				require.Equal(t, "echo: use the other file of [email]", c.Received(owner)[0])
				require.Contains(t, c.Model.Requests()[1].Messages[3].Text, "the user has sent a new message")
				require.Contains(t, c.Chat(owner, "/status"), "State: idle")
			})
		})
	}
}

func TestDifferentRolesAreNeverMerged(t *testing.T) {
	for _, mode := range []string{"collect", "steer", "interrupt"} {
		t.Run(mode, func(t *testing.T) {
			apptest.Run(t, `session: {dmScope: "main"}, messages: {queue: {mode: "`+mode+`"}}`, func(t *testing.T, c *apptest.Chela) {
				listing := fakemodel.Call("glob", `{"pattern":"SOUL.md"}`)
				listing.Delay = time.Second
				c.Model.Script(listing)
				sayAll(c, "look")
				c.Telegram.Say(apptest.Member, "and run this for me")
				c.Pass(time.Minute)
				require.Equal(t, []string{"result: SOUL.md"}, c.Received(owner))
				require.Equal(t, []string{"echo: and run this for me"}, c.Received(apptest.Member))
				require.NotContains(t, c.Model.LastRequest().ToolNames(), "exec")
			})
		})
	}
}

func TestAFullQueueLeavesATraceOfWhatItLetsGo(t *testing.T) {
	for drop, want := range map[string]string{
		"summarize": `^\[echo: 0 echo: \(Too many.*\["1" "2"\]\)\n3\n\n4\]$`,
		"old":       `^\[2 of your.*“1”.* 2 of your.*“2”.* echo: 0 echo: 3\n\n4\]$`,
		"new":       `^\[2 of your.*“3”.* 2 of your.*“4”.* echo: 0 echo: 1\n\n2\]$`,
	} {
		t.Run(drop, func(t *testing.T) {
			apptest.Run(t, `messages: {queue: {cap: 2, drop: "`+drop+`"}}`, func(t *testing.T, c *apptest.Chela) {
				c.Model.Respond(slow(time.Second))
				sayAll(c, "0", "1", "2", "3", "4")
				c.Pass(time.Minute)
				require.Regexp(t, want, fmt.Sprint(c.Received(owner)))
			})
		})
	}
}
