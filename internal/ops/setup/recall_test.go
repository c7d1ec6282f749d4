package setup

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/config"
)

// The console of these tests panics at any download.
func TestTheModelForRecallIsNotFetchedWithoutAYes(t *testing.T) {
	r := newFirstRun(t, "n")
	require.NoError(t, r.OfferRecall(t.Context()))
	require.Contains(t, r.console.String(), "223 MB")
	saved, err := config.Load(r.Config.Home, nil)
	require.NoError(t, err)
	require.False(t, saved.Agents.Defaults.MemorySearch.Builtin.Offer, "a no is kept")

	require.NoError(t, newFirstRun(t).OfferRecall(t.Context()), "the end of input is no yes")

	for name, change := range map[string]func(*Setup){
		"a pipe":     func(s *Setup) { s.Terminal = false },
		"--quick":    func(s *Setup) { s.Interactive = false },
		"--yes":      func(s *Setup) { s.Consent = true },
		"a provider": func(s *Setup) { s.Config.Agents.Defaults.MemorySearch.Provider = "openai" },
		"after a no": func(s *Setup) { s.Config = saved },
	} {
		r := newFirstRun(t, "y")
		change(r.Setup)
		require.NoError(t, r.OfferRecall(t.Context()))
		require.Empty(t, r.console.String(), name)
	}
}
