// Package reexec runs this program again, as a child process with one job. A part
// declares that job as a [Role], and the program passes every role to [Dispatch].
package reexec

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
)

// A Role is a job that this program does in place of its usual one.
type Role struct {
	// Name is how the child learns its role, and what a list of processes shows.
	Name string
	// Main does the job, and returns the exit code.
	Main func(args []string) int
}

// dispatched has the names of the roles that a child of this program would recognise.
var dispatched = map[string]bool{}

// registered has the roles that [Dispatch] knows without being given them.
var registered []Role

// Register declares the role of a package that any part may use, so that no program can
// forget to pass it. It is for the initializer of a package's variable.
func Register(r Role) Role {
	registered = append(registered, r)
	return r
}

// Dispatch runs the role that this process was started for, and then exits. In any
// other process it returns. It must be called before the program does anything else.
func Dispatch(roles ...Role) {
	roles = slices.Concat(roles, registered)
	// All are recorded first, because one role may start another.
	for _, r := range roles {
		dispatched[r.Name] = true
	}
	for _, r := range roles {
		// Under the race detector, os.Exit would linger for a second.
		switch {
		case os.Args[0] == r.Name:
			syscall.Exit(r.Main(os.Args[1:]))
		case len(os.Args) == 2 && os.Args[1] == r.flag():
			syscall.Exit(r.Main(nil))
		}
	}
}

// Command returns the command that starts a child in this role, with an empty
// environment. If no child can be started, its Start says why.
func (r Role) Command(ctx context.Context, args ...string) *exec.Cmd {
	// This link holds even if the program's file has been replaced or is out of view.
	self, err := "/proc/self/exe", r.checkDispatched()
	if err == nil && runtime.GOOS != "linux" {
		self, err = os.Executable()
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Args[0], cmd.Env = r.Name, []string{}
	if err != nil {
		cmd.Err = err
	}
	return cmd
}

// Argv returns the command line with which another program, such as a sandbox, starts
// a child in this role. Its first word is the path of this program.
func (r Role) Argv() ([]string, error) {
	if err := r.checkDispatched(); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	return []string{self, r.flag()}, err
}

func (r Role) flag() string { return "--" + r.Name }

// checkDispatched keeps a child from running the whole program, or a whole test suite, again.
func (r Role) checkDispatched() error {
	if !dispatched[r.Name] {
		return fmt.Errorf("this program cannot run as %s; call chela.Init() first in main, or in TestMain", r.Name)
	}
	return nil
}
