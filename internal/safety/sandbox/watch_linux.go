package sandbox

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const watchEvery = 100 * time.Millisecond

// watch stands in for the limits that the kernel does not hold at this level. It
// returns when one is exceeded or the command is over, so a command can overshoot between two looks.
func watch(p *plan, over <-chan struct{}) error {
	limits := p.Limits
	for pause := watchEvery; ; {
		select {
		case <-over:
			return nil
		case <-time.After(pause):
		}
		began := time.Now()
		if !p.Cgroup {
			if err := checkProcesses(descendants(), limits); err != nil {
				return err
			}
		}
		if p.Level == Landlock && limits.TempBytes > 0 && folderBytes(p.Temp) > limits.TempBytes {
			return overLimit(fmt.Sprintf("%d MB of temporary files", limits.TempBytes>>20), "tmpMb")
		}
		pause = min(max(watchEvery, 20*time.Since(began)), time.Second) // A longer pause keeps the scan cheap on a crowded host.
	}
}

func checkProcesses(all []process, limits Limits) error {
	var threads int
	var memory int64
	for _, p := range all {
		threads, memory = threads+p.threads, memory+p.resident
	}
	if limits.Processes > 0 && threads > limits.Processes {
		return overLimit(fmt.Sprintf("%d processes and threads", limits.Processes), "processes")
	}
	if limits.MemoryBytes == 0 || memory <= limits.MemoryBytes {
		return nil
	}
	memory = 0 // Count again the slow way, with shared pages counted once.
	for _, p := range all {
		memory += p.proportional()
	}
	if memory > limits.MemoryBytes {
		return overMemory(limits)
	}
	return nil
}

func overMemory(limits Limits) error {
	return overLimit(fmt.Sprintf("%d MB of memory", limits.MemoryBytes>>20), "memoryMb")
}

type process struct {
	pid, group, threads int
	resident            int64
}

func (p process) proportional() int64 {
	if kilobytes, err := procField(p.pid, "smaps_rollup", "Pss", 10); err == nil {
		return kilobytes << 10
	}
	return p.resident
}

// procField reads the number in a line such as "Pss: 12 kB".
func procField(pid int, file, name string, base int) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	rest, _, _ = strings.Cut(rest, "\n")
	return strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(rest, "kB")), base, 64)
}

// descendants returns the processes beneath this one.
func descendants() (found []process) {
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 22 {
			continue // The process has just ended.
		}
		// Fields have the numbers that proc(5) gives them.
		field := func(n int) int { value, _ := strconv.Atoi(fields[n-3]); return value }
		children[field(4)] = append(children[field(4)], process{pid, field(5), field(20), int64(field(24)) * int64(os.Getpagesize())})
	}
	found = children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}

func folderBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
