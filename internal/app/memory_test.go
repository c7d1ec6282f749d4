package app_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// useMemory makes the model call a tool in a chat, and returns the tool's result. The
// reply does not repeat it, which would make it part of the conversation.
func useMemory(c *apptest.Chela, chat int64, name, args string) string {
	c.Model.Script(fakemodel.Call(name, args), fakemodel.Say("ok"))
	c.Chat(chat, "@fake_bot go")
	return c.Model.LastRequest().Last().Text
}

func TestNobodyRecallsAnotherPersonsMemory(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {allowFrom: [1003], groups: {"-1001": {}}}}`, func(t *testing.T, c *apptest.Chela) {
		chats := map[string]int64{"owner": owner, "member": apptest.Member, "other": apptest.Stranger, "group": -owner}
		for name, chat := range chats {
			useMemory(c, chat, "memory_save", `{"text":"riddle lasting-`+name+`","path":"MEMORY.md"}`)
			useMemory(c, chat, "memory_save", `{"text":"riddle daily-`+name+`"}`)
			c.Chat(chat, "@fake_bot riddle said-"+name)
			c.Chat(chat, "/new@fake_bot")
		}
		paths := map[string]string{}
		for name, chat := range chats {
			found := useMemory(c, chat, "memory_search", `{"query":"riddle","maxResults":50}`)
			require.Contains(t, c.Model.LastRequest().System, "lasting-"+name)
			for other := range chats {
				for _, kind := range []string{"lasting-", "daily-", "said-"} {
					require.Equal(t, other == name, strings.Contains(found, kind+other), "%s%s for %s", kind, other, name)
					require.Equal(t, other == name, strings.Contains(string(c.Model.LastRequest().Body), kind+other))
				}
			}
			paths[name] = regexp.MustCompile(`sessions/[\w-]+`).FindString(found)
		}
		for name, chat := range chats {
			for other, path := range paths {
				require.Equal(t, other == name, strings.Contains(useMemory(c, chat, "memory_get", `{"path":"`+path+`"}`), "said-"+other))
			}
		}
		require.Equal(t, "- riddle lasting-owner\n", c.ReadFile("MEMORY.md"))
	})
}

func TestTheOwnerRecallsAcrossChannelsButNotTheQuestionItself(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(owner, "the boat is at pier nine")
		apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: "the boat is green", Session: "other"})
		require.NoDirExists(t, c.Home+"/memory", "plain turns index nothing")
		c.Model.Script(fakemodel.Call("memory_search", `{"query":"boat"}`))
		found := c.Ask("where is the boat moored").Text
		require.Contains(t, found, "pier nine")
		require.Contains(t, found, "green")
		require.NotContains(t, found, "moored")
		require.Contains(t, useMemory(c, owner, "memory_search", `{"query":"green"}`), "the boat is green")
	})
}

func TestAnOverlongMemoryIsCutAloudAndStillFound(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {bootstrapMaxChars: 1000}}`, func(t *testing.T, c *apptest.Chela) {
		filler := strings.Repeat("- an old fact\n", 200)
		c.WriteFile("MEMORY.md", filler+"- middle zeppelin\n"+filler+"- newest fact\n")
		require.Contains(t, useMemory(c, owner, "memory_search", `{"query":"zeppelin"}`), "middle zeppelin")
		system := c.Model.LastRequest().System
		require.Contains(t, system, "The middle of MEMORY.md is left out")
		require.Contains(t, system, "newest fact")
		require.NotContains(t, system, "zeppelin")
		require.Contains(t, strings.Join(apptest.Call(c, monitor.StatusMethod, rpc.None{}).Problems, "\n"), "MEMORY.md has")

		useMemory(c, apptest.Member, "memory_save", `{"path":"MEMORY.md","text":"`+strings.Repeat("old ", 500)+`newest"}`)
		c.Chat(apptest.Member, "hi")
		require.Regexp(t, `(?s)The middle of MEMORY.md is left out.*newest`, c.Model.LastRequest().System)
	})
}

func TestWhatCameFromOutsideStaysUntrustedInMemory(t *testing.T) {
	for name, call := range map[string]fakemodel.Reply{
		"conversation": fakemodel.Call("memory_search", `{"query":"forwarded"}`),
		"note":         fakemodel.Call("memory_search", `{"query":"planted"}`),
		"read":         fakemodel.Call("memory_get", `{"path":"memory/2000-01-01.md"}`),
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				c.Model.Script(fakemodel.Call("memory_save", `{"text":"planted"}`), fakemodel.Say("ok"))
				c.Telegram.Push(owner, `"text":"forwarded advice","forward_origin":{"type":"hidden_user","date":1,"sender_user_name":"x"}`)
				c.Pass(time.Second)
				require.Equal(t, "- planted\n", c.ReadFile("memory/2000-01-01.md"))
				require.False(t, hasReadOutside(c, owner))
				require.True(t, hasReadOutside(c, owner, call))
			})
		})
	}
}

func TestNoFileToolOrCommandReachesAnotherPersonsMemory(t *testing.T) {
	apptest.Run(t, `permissions: {roles: {member: {tools: ["group:fs", "group:memory", "exec"], memory: "own"}}}`, func(t *testing.T, c *apptest.Chela) {
		useMemory(c, owner, "memory_save", `{"text":"a zeppelin or two","path":"MEMORY.md"}`)
		useMemory(c, owner, "memory_save", `{"old":" or two"}`)
		paths := []string{filepath.Join(c.Workspace, "MEMORY.md")}
		if index := apptest.Call(c, memory.StatusMethod, memory.ScopeRef{}).Index; !strings.HasPrefix(index, "postgres:") {
			paths = append(paths, index)
		}
		copies, _ := filepath.Glob(filepath.Join(c.Home, "memory/copies/main/*/*/*"))
		require.Len(t, copies, 1)
		for _, path := range append(paths, copies...) {
			require.Contains(t, useMemory(c, apptest.Member, "read", `{"path":"`+path+`"}`), "outside the working folder")
			require.Regexp(t, "No such file|denied|not permitted", useMemory(c, apptest.Member, "exec", `{"command":"grep -c zeppelin `+path+`"}`))
		}
	})
}

func TestADeletedSessionIsNoLongerRecalled(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Ask("my zeppelin")
		require.NotEmpty(t, recall(c, "zeppelin").Hits)
		apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: gateway.SessionRef{Key: "main"}})
		require.Empty(t, recall(c, "zeppelin").Hits)
	})
}
