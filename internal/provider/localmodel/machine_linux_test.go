package localmodel

import (
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestMemoryIsTheLowestLimitOfAnyCgroup(t *testing.T) {
	host := memory{total: 8 << 30, available: 6 << 30, swap: 1 << 30}
	limited := memory{total: 2e9, available: 1.5e9, limited: true}
	for name, c := range map[string]struct {
		files map[string]string
		want  memory
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/user.slice\n", "sys/fs/cgroup/user.slice/memory.max": "max\n"}, host},
		"a container": {map[string]string{
			"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "2000000000\n", "sys/fs/cgroup/memory.stat": "anon 500000000\nfile 1400000000\n",
		}, limited},
		"a service's parent": {map[string]string{
			"proc/self/cgroup": "0::/a.slice/b.service\n", "sys/fs/cgroup/a.slice/b.service/memory.max": "4000000000\n",
			"sys/fs/cgroup/a.slice/memory.max": "2000000000\n", "sys/fs/cgroup/a.slice/memory.stat": "anon 500000000\n",
		}, limited},
		"version 1 in a container": {map[string]string{
			"proc/self/cgroup":                           "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "2000000000\n", "sys/fs/cgroup/memory/memory.stat": "rss 1\ntotal_rss 500000000\n",
		}, limited},
		"version 1 with no limit": {map[string]string{"proc/self/cgroup": "4:memory:/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n"}, host},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:  8388608 kB\nMemFree: 1 kB\nMemAvailable:  6291456 kB\nSwapTotal: 1048576 kB\n")}}
		for path, content := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		require.Equal(t, c.want, linuxMemory(root), name)
	}
}

func TestThisMachineIsInspectedBeforeTheFolderExists(t *testing.T) {
	m := inspectMachine(filepath.Join(t.TempDir(), "home", "local"))
	require.Positive(t, m.freeDisk)
	require.Positive(t, m.memory.total)
	require.False(t, m.noExec)
}
