package logfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASearchFindsEachLineOnceThroughAllFiles(t *testing.T) {
	file := &File{Dir: t.TempDir(), MaxBytes: 700_000, Keep: 9}
	const count = 2500
	for i := range count {
		level := map[bool]string{true: "ERROR", false: "INFO"}[i == 1]
		_, err := fmt.Fprintf(file, `{"level":%q,"msg":"Say \"hi\"","n":"%04d","pad":%q}`+"\n", level, i, strings.Repeat("x", 1000))
		require.NoError(t, err)
	}
	require.NoError(t, file.Close())

	next := count
	for f := (Filter{Text: `say "HI"`, Limit: 1000}); next > 0; {
		found, err := Search(t.Context(), file.Dir, f)
		require.NoError(t, err)
		for _, line := range found.Lines {
			next--
			require.Contains(t, line, fmt.Sprintf(`"n":"%04d"`, next))
		}
		require.Equal(t, next == 0, found.Earlier == 0)
		f.Before = found.Earlier
	}
	for _, f := range []Filter{{Level: "warn"}, {Text: "n=0001"}} {
		found, err := Search(t.Context(), file.Dir, f)
		require.NoError(t, err)
		require.Len(t, found.Lines, 1)
	}
	_, err := Search(t.Context(), file.Dir, Filter{Level: "loud"})
	require.ErrorContains(t, err, "debug, info, warn or error")
}
