package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/config"
)

func TestEditsShowTheirWholeEffectAndAreTakenBackExactly(t *testing.T) {
	for _, c := range []struct{ file, key, literal, shown string }{
		{``, "budget.dailyUsd", "5", "budget.dailyUsd: 10 → 5"},
		{`{}`, "channels.discord.dmPolicy", `"disabled"`, `channels.discord.dmPolicy: not set → "disabled"`},
		{`{agents: {defaults: {model: "a/b"}}}`, "agents.defaults.model.fallbacks", `["c/d"]`, `agents.defaults.model.fallbacks: [] → ["c/d"]`},
		{`{tools: {deny: ["a", "b"]}}`, "tools.deny[0]", "", `tools.deny: ["a", "b"] → ["b"]`},
		{`{agents: {defaults: {models: {"a/b.1": {alias: "x"}}}}}`, `agents.defaults.models["a/b.1"]`, "", `agents.defaults.models["a/b.1"].alias: "x" → not set`},
		{`{models: {providers: {p: {apiKeys: ["hunter2", "hunter3"]}}}}`, "models.providers.p.apiKeys[0]", "", `models.providers.p.apiKeys: [(a secret), (a secret)] → ["${EARLIER_FB8C2E2B_SECRET}"]`},
		{`{mcp: {servers: {s: {command: "x", env: {MODE: "dev", KEY: "hunter2"}}}}}`, "mcp.servers.s.env", "", `mcp.servers.s.env.KEY: (a secret) → not set|mcp.servers.s.env.MODE: "dev" → not set`},
	} {
		home := t.TempDir()
		if c.file != "" {
			require.NoError(t, os.WriteFile(filepath.Join(home, config.FileName), []byte(c.file), 0o600))
		}
		current := func() *config.Config {
			loaded, err := config.Load(home, nil)
			require.NoError(t, err)
			return loaded
		}
		before := current()
		edits, err := before.Plan(config.Change{Path: config.SplitPath(c.key), Literal: c.literal})
		require.NoError(t, err)
		require.NotContains(t, fmt.Sprint(edits), "hunter")
		tried, err := before.Try(edits, nil)
		require.NoError(t, err)
		require.Equal(t, c.shown, strings.Join(config.Diff(before, tried), "|"))
		require.Empty(t, config.Diff(before, current()), "a trial writes nothing")

		require.NoError(t, before.Enact(edits, nil))
		require.Empty(t, config.Diff(tried, current()), c.key)
		require.NoError(t, current().Enact(edits.Reversed(), nil))
		require.Empty(t, config.Diff(before, current()), c.key)
	}
}
