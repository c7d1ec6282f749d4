package sandbox

import (
	"cmp"
	"fmt"

	"golang.org/x/sys/unix"
)

// maxOpenFiles is a command's soft limit. Go has raised the supervisor's to the hard one, which some
// programs would count through.
const maxOpenFiles = 1 << 16

// startCommand starts a plan's program with three descriptors as its input, output and errors. It
// gives serve the descriptor on which the calls for the broker arrive, the first of which may be the exec.
func (s *supervisor) startCommand(p *plan, stdio []int, serve func(requests int)) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeFD(pair[0])
	var c child
	c.call("begin a session", unix.SYS_SETSID)
	for i, fd := range stdio {
		c.call("connect the command", unix.SYS_DUP3, uintptr(fd), uintptr(i), 0)
	}
	if p.Terminal {
		c.call("take the terminal", unix.SYS_IOCTL, 0, unix.TIOCSCTTY, 0)
	}
	c.call("set the umask", unix.SYS_UMASK, uintptr(s.umask))
	c.call("enter "+p.Dir, unix.SYS_CHDIR, c.text(p.Dir))
	err = c.limit(unix.RLIMIT_NOFILE, maxOpenFiles, unix.RLIM_INFINITY)
	if p.Level != None && err == nil {
		var ruleset int
		if ruleset, err = newRuleset(p); err == nil {
			defer closeFD(ruleset)
			err = c.confine(p, ruleset, pair[1])
		}
	}
	c.exec(p.Args[0], p.Args, p.Env)
	if err != nil {
		c.pins.Unpin()
	} else {
		s.command, err = c.start(pair[1])
	}
	closeFD(pair[1])
	for err == nil {
		var passed []int
		if passed, err = c.await(pair[0]); len(passed) == 0 {
			break
		}
		serve(passed[0])
	}
	return err
}

// confine adds the steps that give up every privilege.
func (c *child) confine(p *plan, ruleset, socket int) error {
	c.setCapabilities(0)
	// With no_new_privs, not even root gets capabilities back from an exec.
	c.call("drop privileges", unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	err := c.limit(unix.RLIMIT_CORE, 0, 0)
	if seconds := uint64(p.Limits.CPUSeconds); seconds > 0 {
		// The hard limit is one higher, so that the signal which names the cause comes before the kill.
		err = cmp.Or(err, c.limit(unix.RLIMIT_CPU, seconds, seconds+1))
	}
	if most := 2 * uint64(p.Limits.Processes); most > 0 && p.Level == Namespaces {
		// This counts within the namespace, and stops a fork bomb between two looks of the
		// watch. It does not bind root.
		err = cmp.Or(err, c.limit(unix.RLIMIT_NPROC, most, most))
	}
	c.call("apply Landlock", unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0)
	passUp, requests := c.pass(socket)
	if filterErr := c.restrictCalls(p, requests); filterErr != nil {
		return fmt.Errorf("apply seccomp: %w", filterErr)
	}
	passUp()
	return err
}

// limit adds a step that lowers a limit.
func (c *child) limit(resource int, soft, hard uint64) error {
	now := &unix.Rlimit{}
	err := unix.Getrlimit(resource, now)
	now.Cur, now.Max = min(now.Cur, soft), min(now.Max, hard)
	c.call("set a limit", unix.SYS_PRLIMIT64, 0, uintptr(resource), address(c, now), 0)
	return err
}

// dropCapabilities acts on the calling thread.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// limitFiles bounds the files of this process and its children, unless bytes is zero.
func limitFiles(bytes int64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil || bytes == 0 {
		return err
	}
	return unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: min(limit.Cur, uint64(bytes)), Max: min(limit.Max, uint64(bytes)+1)})
}
