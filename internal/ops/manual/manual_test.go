package manual_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/ops/manual"
)

func TestTheManualAnswersInAFewLines(t *testing.T) {
	for query, want := range map[string]string{
		"quiet hours":                      "messages.quietHours.start",
		"daily budget":                     "budget.dailyUsd: number, by default 10",
		"tools.exec.network.allowHosts":    "tools.exec.network.allowHosts: a list",
		"how do I restore a backup?":       "chela restore",
		"gmail app password":               "docs/connections.md",
		"open the dashboard on my phone":   "/dashboard",
		"change the model":                 "agents.defaults.model.primary",
		"tailscale":                        "tailscale serve",
		"bot does not answer in the group": "requireMention",
	} {
		found, err := manual.Search(query)
		require.NoError(t, err)
		require.Contains(t, found, want, query)
		require.Less(t, len(found), 5500, query)
	}
	for _, query := range []string{"xylophone", "", "the", strings.Repeat("a ", 300)} {
		_, err := manual.Search(query)
		require.Error(t, err, query)
	}
}
