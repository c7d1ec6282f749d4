package app_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
)

func TestAMessageFindsItsAgent(t *testing.T) {
	apptest.Run(t, `
	  agents: { list: [{ id: "main" }], entries: { work: { model: "fake/two" }, family: { model: "fake/three" } } },
	  permissions: { roles: { member: { agents: ["family", "main"] } } },
	  bindings: [{ agentId: "family", match: { channel: "telegram", peer: { kind: "direct", id: 1002 } } }]`, func(t *testing.T, c *apptest.Chela) {
		modelFor := func(user int64, text string) string {
			c.Chat(user, text)
			return c.Model.LastRequest().Model
		}
		require.Equal(t, "one", modelFor(owner, "first"))
		require.Equal(t, "three", modelFor(member, "hello"))
		require.Equal(t, "two", modelFor(owner, "/agent work just this"))
		require.Contains(t, c.Model.LastRequest().System, "workspace-work")
		require.Equal(t, "one", modelFor(owner, "second"))

		c.Chat(owner, "/agent Work")
		c.Restart()
		require.Equal(t, "two", modelFor(owner, "third"))
		require.NotContains(t, historyText(c.Model.LastRequest()), "first")
		require.Contains(t, historyText(c.Model.LastRequest()), "just this")
		require.Contains(t, c.Chat(owner, "/agent"), "work (active)")
		c.Chat(owner, "/agent default")
		require.Equal(t, "one", modelFor(owner, "fourth"))

		require.Contains(t, c.Chat(owner, "/agent workk"), `"work"`)
		require.Contains(t, c.Chat(member, "/agent work"), "may not use the agent work")
		require.NotContains(t, c.Chat(member, "/agent"), "work")
		c.Chat(member, "/agent main")
		require.Equal(t, "one", modelFor(member, "a choice beats a binding"))
	})
}
