package machine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/machine/wire"
)

func TestAMissingNotifierIsNamed(t *testing.T) {
	r := &Registry{Env: &feature.Env{Serving: true}}
	n := Node{Profile: Profile{Name: "laptop", Platform: "linux"}, Offer: Offer{Policy: &wire.Policy{}}, Connected: true}
	require.ErrorContains(t, r.Check(n, wire.Notify), "lacks the program notify-send")
	n.Commands = []string{wire.Notify}
	require.NoError(t, r.Check(n, wire.Notify))
}
