package gate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/tool"
)

func TestACallIsPutInWordsWithoutSecrets(t *testing.T) {
	mask := strings.NewReplacer("hunter2", "***").Replace
	for args, want := range map[string]string{
		`{"command":"login hunter2","timeout":5}`:     "login ***",
		`{"path":"src","pattern":"TODO"}`:             "TODO src",
		`{"city":"Oslo","days":3,"password":"other"}`: "Oslo 3",
		`not JSON`: "",
	} {
		require.Equal(t, want, subject(args, mask))
	}
	require.Equal(t, []string{"=a", "@@ -1,2 +1,2 @@", " ***", "-x", "+y"}, diffLines(tool.Change{Path: "a", Before: "hunter2\nx", After: "hunter2\ny"}, mask))
	require.Contains(t, diffLines(tool.Change{Path: "a", After: "\x00"}, mask)[1], "Not compared")
}
