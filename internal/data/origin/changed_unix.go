//go:build unix

package origin

import (
	"time"

	"golang.org/x/sys/unix"
)

// changedAt returns when a file was last changed, by the time that no program can set.
func changedAt(path string) time.Time {
	var info unix.Stat_t
	if unix.Lstat(path, &info) != nil {
		return time.Time{}
	}
	return time.Unix(info.Ctim.Unix())
}
