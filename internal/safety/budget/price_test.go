package budget

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/provider"
)

func TestCurrentModelsHaveAPrice(t *testing.T) {
	for name, want := range map[string]Price{
		"claude-sonnet-5-6":                {2, 10, 0.1, 2.5},
		"global.anthropic.claude-opus-5-6": {4, 20, 0.2, 5},
	} {
		got, _ := listed(name)
		require.Equal(t, want, got, name)
	}
	for _, vendor := range provider.Vendors() {
		if _, ok := listed(vendor.DefaultModel); !ok {
			require.Equal(t, "openrouter", vendor.Name, "only a service that reports its cost needs no price")
		}
	}
}
