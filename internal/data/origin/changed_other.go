//go:build !unix

package origin

import (
	"os"
	"time"
)

// changedAt returns when a file was last changed.
func changedAt(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
