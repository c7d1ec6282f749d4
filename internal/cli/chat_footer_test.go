package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/store"
)

func TestTheFooterHasTheCostOfATurnAndOfTheDay(t *testing.T) {
	before := store.Spend{Calls: 3, Dollars: 1}
	require.Equal(t, []string{"$0.0125", "$2.00 today"}, costs(before, store.Spend{Calls: 4, Dollars: 1.0125}, 2))
	require.Equal(t, []string{"$2.00 today"}, costs(before, before, 2))
	require.Equal(t, []string{"$0.25", "$0.25 today"}, costs(before, store.Spend{Calls: 1, Dollars: 0.25}, 0.25))
	require.Equal(t, []string{"900 tokens, price unknown"}, costs(store.Spend{}, store.Spend{Calls: 1, Unpriced: 900}, 0))
}
