package backup

import "golang.org/x/sys/unix"

func freeBytes(dir string) (free int64, known bool) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	// Some FUSE file systems report no size.
	return int64(disk.Bavail * uint64(disk.Frsize)), err == nil && disk.Blocks > 0
}
