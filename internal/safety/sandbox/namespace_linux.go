package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// hostRoot is where the host's files are while the new root is built.
const hostRoot = "/.host"

// buildRoot replaces the root with one that holds only the view. It is a tmpfs, so
// its size bounds all temporary files.
func buildRoot(p setup) error {
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	for _, step := range []func() error{
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
		func() error {
			return unix.Mount("tmpfs", "/tmp", "tmpfs", plain, fmt.Sprintf("mode=755,size=%d", p.Limits.TempBytes))
		},
		func() (err error) {
			for _, dir := range []string{hostRoot, "/proc", "/tmp", "/dev/pts", privateTemp} {
				err = errors.Join(err, os.MkdirAll("/tmp"+dir, 0o755))
			}
			return err
		},
		func() error { return unix.Mount("proc", "/tmp/proc", "proc", plain|unix.MS_RDONLY|unix.MS_NOEXEC, "") },
		func() error { return unix.Mount("devpts", "/tmp/dev/pts", "devpts", unix.MS_NOSUID, "ptmxmode=666") },
		func() error { return unix.PivotRoot("/tmp", "/tmp"+hostRoot) },
		func() error { return mountView(p.View, p.OwnTmp) },
		func() error {
			return cmp.Or(os.Chdir("/"), unix.Unmount(hostRoot, unix.MNT_DETACH), os.Remove(hostRoot))
		},
	} {
		if err := step(); err != nil {
			return fmt.Errorf("build the sandbox's file system: %w", err)
		}
	}
	return nil
}

func mountView(v view, ownTmp bool) error {
	for _, path := range v.paths() {
		var err error
		switch a := v.Rules[path]; {
		case path == privateTemp || path == "/tmp" && ownTmp:
		case a == hidden:
			err = cover(path)
		case a == readable:
			err = bind(path, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
		default:
			err = bind(path, unix.MOUNT_ATTR_NODEV)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, device := range devices {
		if err := bind(device, 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", device, err)
		}
	}
	links := map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
		"/dev/ptmx": "pts/ptmx", "/dev/shm": privateTemp,
	}
	maps.Copy(links, v.Aliases)
	for _, name := range slices.Sorted(maps.Keys(links)) {
		if _, err := os.Lstat(name); err == nil {
			continue // It came with a folder above it.
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.Symlink(links[name], name)); err != nil {
			return err
		}
	}
	return nil
}

// cover lays an empty folder over one that came with a folder above it.
func cover(path string) error {
	if info, err := os.Stat(path); err != nil {
		return nil
	} else if !info.IsDir() {
		return unix.Mount(hostRoot+"/dev/null", path, "", unix.MS_BIND, "")
	}
	return unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
}

func bind(path string, attributes uint64) error {
	info, err := os.Stat(hostRoot + path)
	switch {
	case err != nil || exists(path):
	case info.IsDir():
		err = os.MkdirAll(path, 0o755)
	default:
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
	}
	if err == nil {
		err = unix.Mount(hostRoot+path, path, "", unix.MS_BIND|unix.MS_REC, "")
	}
	if err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes | unix.MOUNT_ATTR_NOSUID})
}

// A usage is how much of a file system is free.
type usage struct{ blocks, files uint64 }

func usageOfRoot() usage {
	var stat unix.Statfs_t
	_ = unix.Statfs("/", &stat) // The root is a tmpfs, which always answers.
	return usage{stat.Bfree, stat.Ffree}
}

// bringLoopbackUp gives the namespace all the network that it has.
func bringLoopbackUp() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeFD(socket)
	device, err := unix.NewIfreq(loopbackDevice)
	if err != nil {
		return err
	}
	device.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, device)
}
