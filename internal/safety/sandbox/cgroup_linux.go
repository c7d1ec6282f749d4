package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// delegatedCgroup returns this process's own cgroup if the service manager has handed
// it over (Delegate=yes), ready to take children. Otherwise it returns "".
var delegatedCgroup = sync.OnceValue(func() string {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	own, unified := strings.CutPrefix(strings.TrimSpace(string(membership)), "0::")
	dir := filepath.Join("/sys/fs/cgroup", own)
	if _, err := unix.Getxattr(dir, "user.delegate", nil); !unified || err != nil || adoptCgroup(dir) != nil {
		return ""
	}
	return dir
})

// adoptCgroup steps into a leaf, since a cgroup that holds processes cannot give its
// children limits. It leaves alone a cgroup that others are in.
func adoptCgroup(dir string) error {
	pid := strconv.Itoa(os.Getpid())
	if members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs")); strings.TrimSpace(string(members)) != pid {
		return unix.EBUSY
	}
	if err := os.MkdirAll(filepath.Join(dir, "gateway"), 0o755); err != nil {
		return err
	}
	if err := setControl(dir, "gateway/cgroup.procs", pid); err != nil {
		return err
	}
	return setControl(dir, "cgroup.subtree_control", "+memory +pids")
}

func setControl(dir, name, value string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(value), 0o644)
}

// A cgroup holds one command. A nil one can be closed.
type cgroup struct {
	dir    *os.File
	limits Limits
}

func newCgroup(parent string, limits Limits) (*cgroup, error) {
	path, err := os.MkdirTemp(parent, "command-")
	if err != nil {
		return nil, err
	}
	bound := func(n int64) string {
		if n == 0 {
			return "max"
		}
		return strconv.FormatInt(n, 10)
	}
	_ = setControl(path, "memory.swap.max", "0") // The file is missing on a host without swap.
	dir, err := os.Open(path)
	if err := cmp.Or(err, setControl(path, "memory.max", bound(limits.MemoryBytes)), setControl(path, "memory.oom.group", "1"),
		setControl(path, "pids.max", bound(int64(limits.Processes)))); err != nil {
		_, _ = dir.Close(), os.Remove(path)
		return nil, err
	}
	return &cgroup{dir, limits}, nil
}

// close removes the cgroup, and says so if the kernel killed it for its memory.
func (g *cgroup) close() error {
	if g == nil {
		return nil
	}
	events, _ := os.ReadFile(filepath.Join(g.dir.Name(), "memory.events"))
	_, _ = g.dir.Close(), os.Remove(g.dir.Name()) // The service manager clears what stays.
	if _, kills, ok := strings.Cut(string(events), "\noom_kill "); ok && !strings.HasPrefix(kills, "0") {
		return overMemory(g.limits)
	}
	return nil
}
