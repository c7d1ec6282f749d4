//go:build !unix

package leash

import (
	"errors"
	"os"
	"os/exec"
)

// Command fails on this system.
func Command(*os.File, ...string) (*exec.Cmd, error) {
	return nil, errors.New("a child cannot be tied to Chela on this system; start the program yourself, and give Chela its address")
}
