package localmodel

import "golang.org/x/sys/unix"

func inspectDisk(dir string) (free int64, noExec bool) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return -1, false
	}
	return int64(disk.Bavail) * int64(disk.Bsize), disk.Flags&unix.MNT_NOEXEC != 0
}

// systemMemory counts all memory as available, because macOS compresses and swaps
// other programs to make room.
func systemMemory() memory {
	total, _ := unix.SysctlUint64("hw.memsize") // Zero is unknown.
	return memory{total: int64(total), available: int64(total)}
}
