//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// keysWaiting reports whether standard input has something to read at once.
func keysWaiting() bool {
	var input unix.FdSet
	input.Set(int(os.Stdin.Fd()))
	n, err := unix.Select(int(os.Stdin.Fd())+1, &input, nil, nil, &unix.Timeval{})
	return err == nil && n > 0
}
