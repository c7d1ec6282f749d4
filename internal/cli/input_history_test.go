package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/samplekey"
)

func TestTheHistoryFileHoldsNoKeys(t *testing.T) {
	file := filepath.Join(t.TempDir(), "chat.history")
	require.NoError(t, os.WriteFile(file, []byte("old "+samplekey.GitHub("a")+"\n"), 0o600))
	history := openInputHistory(file)
	for line := range strings.SplitSeq("use "+samplekey.Anthropic("a")+".\n"+samplekey.Private("a")+"\n/secret keep A_KEY hunter2\nthanks", "\n") {
		history.Add(line)
	}
	history.save()
	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, "old [redacted secret]\nuse [redacted secret].\n[redacted secret]\nthanks\n", string(saved))
}
