package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/codec"
)

// Init turns the process into the helper if it was started as one, and then never
// returns.
func Init() {
	if os.Args[0] != helperName {
		return
	}
	runtime.LockOSThread() // capabilities belong to the thread that starts the shell
	err := helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(126)
	}
	os.Exit(0)
}

// helper is process 1 of the new namespaces: when it ends, everything in them does.
func helper() error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var p plan
	if err := codec.Unmarshal(input, &p); err != nil {
		return err
	}
	if err := buildRoot(p.Workspace); err != nil {
		return fmt.Errorf("mount: %w", err)
	}
	if err := restrict(p.Workspace); err != nil {
		return err
	}
	shell := exec.Command("/bin/sh", "-c", p.Script)
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = p.Dir, p.Env, os.Stdout, os.Stderr
	return shell.Run()
}

var (
	system  = []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group", "/etc/localtime"}
	devices = []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}
)

func buildRoot(workspace string) error {
	for _, step := range []func() error{
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
		func() error { return unix.Mount("tmpfs", "/tmp", "tmpfs", unix.MS_NOSUID, "") },
		func() error {
			return errors.Join(os.Mkdir("/tmp/host", 0o700), os.Mkdir("/tmp/proc", 0o755), os.Mkdir("/tmp/tmp", 0o777))
		},
		func() error {
			return unix.Mount("proc", "/tmp/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
		},
		func() error { return unix.PivotRoot("/tmp", "/tmp/host") },
		func() error { return bind(unix.MOUNT_ATTR_RDONLY, system...) },
		func() error { return bind(0, append(devices, workspace)...) },
		func() error { return unix.Unmount("/host", unix.MNT_DETACH) },
		func() error { return os.Chdir("/") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func bind(attributes uint64, paths ...string) error {
	for _, path := range paths {
		info, err := os.Stat("/host" + path)
		if err != nil {
			continue // this host has no such thing
		}
		if info.IsDir() {
			err = os.MkdirAll(path, 0o755)
		} else {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
		}
		err = errors.Join(err, unix.Mount("/host"+path, path, "", unix.MS_BIND|unix.MS_REC, ""),
			unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes | unix.MOUNT_ATTR_NOSUID}))
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func restrict(workspace string) error {
	for c := range uintptr(64) {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		landlock.V5.BestEffort().RestrictPaths(landlock.RODirs("/"), landlock.RWDirs(workspace, "/tmp").WithRefer(), landlock.RWFiles(devices...)),
		seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionAllow,
			Syscalls: []seccomp.SyscallGroup{{Action: seccomp.ActionErrno, Names: []string{
				"socket", "io_uring_setup", "ptrace", "process_vm_readv", "process_vm_writev", "mount", "unshare", "setns", "bpf", "keyctl",
			}}},
		}}),
	)
}
