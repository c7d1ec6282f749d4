package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyACgroupOfOurOwnIsDividedUp(t *testing.T) {
	dir, pid := t.TempDir(), strconv.Itoa(os.Getpid())
	read := func(path ...string) string {
		text, _ := os.ReadFile(filepath.Join(path...))
		return string(text)
	}
	require.NoError(t, setControl(dir, "cgroup.procs", "1\n"+pid+"\n"))
	require.Error(t, adoptCgroup(dir))
	require.NoDirExists(t, dir+"/gateway")

	require.NoError(t, setControl(dir, "cgroup.procs", pid+"\n"))
	require.NoError(t, adoptCgroup(dir))
	require.Equal(t, pid, read(dir, "gateway/cgroup.procs"))
	group, err := newCgroup(dir, Limits{MemoryBytes: 1 << 20})
	require.NoError(t, err)
	require.Equal(t, "1048576 max", read(group.dir.Name(), "memory.max")+" "+read(group.dir.Name(), "pids.max"))
	require.NoError(t, setControl(group.dir.Name(), "memory.events", "oom 1\noom_kill 2\n"))
	require.ErrorContains(t, group.close(), "1 MB of memory")
}
