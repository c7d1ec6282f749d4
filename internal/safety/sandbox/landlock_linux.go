package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	abiRefer    = 2
	abiTruncate = 3
	abiNetwork  = 4
	abiScopes   = 6
	abiUnix     = 9
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// newRuleset returns rules that let a command read the view, and write only temporary files.
// Every other change is the broker's to make.
func newRuleset(p *plan) (int, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	if p.ABI >= abiTruncate {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if p.ABI >= abiNetwork && p.Level == Landlock {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if p.ABI >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if p.ABI >= abiUnix {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return 0, fmt.Errorf("apply Landlock: %w", errno)
	}
	var failed error
	allow := func(rights uint64, paths ...string) {
		for _, path := range paths {
			failed = cmp.Or(failed, addRule(ruleset, path, rights&attr.Handled_access_fs))
		}
	}
	allow(attr.Handled_access_fs, p.Temp)
	allow(fileRights, devices...)
	if p.Level == Namespaces {
		allow(readRights, "/") // The new root holds nothing but the view.
		allow(fileRights, "/dev/pts")
	} else {
		allow(readRights, "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/filesystems")
		for path := range p.View.Rules {
			allow(readRights, p.View.wholeTrees(path)...)
		}
	}
	if failed != nil {
		closeFD(int(ruleset))
		return 0, fmt.Errorf("apply Landlock: %w", failed)
	}
	return int(ruleset), nil
}

// wholeTrees splits a folder into the parts with nothing hidden in them, because
// Landlock cannot make an exception.
func (v *view) wholeTrees(path string) (trees []string) {
	if v.access(path) == hidden {
		return nil
	} else if !v.hidesBeneath(path) {
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // A folder that cannot be listed stays closed.
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			trees = append(trees, v.wholeTrees(filepath.Join(path, entry.Name()))...)
		}
	}
	return trees
}

func addRule(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil // It is gone or has become a link, and stays closed.
	}
	defer closeFD(fd)
	if fileType(fd) != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return &fs.PathError{Op: "allow", Path: path, Err: errno}
	}
	return nil
}

func fileType(fd int) uint32 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat) // An error leaves the mode zero, which matches no file type.
	return stat.Mode & unix.S_IFMT
}

func closeFD(fd int) { _ = unix.Close(fd) }
