package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/memory"
)

func TestMemoryOnTheCommandLine(t *testing.T) {
	in := newInstall(t, "")
	in.run("agent", "the boat is at pier nine")
	in.write("workspace/MEMORY.md", "\uFEFF# 计划\r\n周五部署api网关\r\n")
	require.Contains(t, in.run("memory", "search", "which", "pier"), "the boat is at pier nine")

	var results memory.Results
	require.NoError(t, codec.Unmarshal([]byte(in.run("memory", "search", "部署", "--json")), &results))
	require.Len(t, results.Hits, 1)
	require.Equal(t, "# 计划\n周五部署api网关", results.Hits[0].Text)

	require.Regexp(t, `Passages +3, of which 0 embedded`, in.run("memory", "reindex", "--force"))
	require.Contains(t, in.run("memory", "status", "--json"), `"conversations": 1`)
	require.Contains(t, in.fail("memory", "status", "--agent", "nobody"), `no agent "nobody"`)
}
