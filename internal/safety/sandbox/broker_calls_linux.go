package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path"
	"unsafe"

	"golang.org/x/sys/unix"
)

// brokered has every system call that changes a file by its name or changes its mode.
var brokered = map[string]func(*call) error{
	"open":      func(c *call) error { return c.open(name{absent, 0}, c.int(1), 2) },
	"openat":    func(c *call) error { return c.open(name{0, 1}, c.int(2), 3) },
	"creat":     func(c *call) error { return c.open(name{absent, 0}, unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, 1) },
	"mkdir":     func(c *call) error { return c.mkdir(name{absent, 0}, 1) },
	"mkdirat":   func(c *call) error { return c.mkdir(name{0, 1}, 2) },
	"mknod":     func(c *call) error { return c.mknod(name{absent, 0}, 1) },
	"mknodat":   func(c *call) error { return c.mknod(name{0, 1}, 2) },
	"rmdir":     func(c *call) error { return c.remove(name{absent, 0}, unix.AT_REMOVEDIR) },
	"unlink":    func(c *call) error { return c.remove(name{absent, 0}, 0) },
	"unlinkat":  func(c *call) error { return c.remove(name{0, 1}, c.int(2)) },
	"rename":    func(c *call) error { return c.rename(name{absent, 0}, name{absent, 1}, 0) },
	"renameat":  func(c *call) error { return c.rename(name{0, 1}, name{2, 3}, 0) },
	"renameat2": func(c *call) error { return c.rename(name{0, 1}, name{2, 3}, c.int(4)) },
	"link":      func(c *call) error { return c.link(name{absent, 0}, name{absent, 1}, 0) },
	"linkat":    func(c *call) error { return c.link(name{0, 1}, name{2, 3}, c.int(4)) },
	"symlink":   func(c *call) error { return c.symlink(name{absent, 1}) },
	"symlinkat": func(c *call) error { return c.symlink(name{1, 2}) },
	"chmod":     func(c *call) error { return c.chmod(name{absent, 0}, 1) },
	"fchmod":    func(c *call) error { return c.chmod(name{0, absent}, 1) },
	"fchmodat":  func(c *call) error { return c.chmod(name{0, 1}, 2) },
	"truncate":  (*call).truncate,
	"utimensat": (*call).setTimes,
}

// modeBits leaves out set-user-id and set-group-id.
const modeBits = 0o1777

// newMode is the mode in an argument, less the caller's umask.
func (c *call) newMode(arg int) uint32 {
	umask, err := procField(int(c.thread), "status", "Umask", 8)
	if err != nil {
		umask = 0o077
	}
	return uint32(c.args[arg]) & modeBits &^ uint32(umask)
}

func (c *call) open(n name, flags, mode int) error {
	at, err := c.locate(n)
	if err != nil || flags&unix.O_PATH != 0 {
		return errLeftToKernel
	}
	const exclusive = unix.O_CREAT | unix.O_EXCL
	if flags&exclusive == exclusive {
		return c.create(at, flags, mode)
	}
	for range maxLinks {
		file, err := c.file(at, flags&unix.O_NOFOLLOW)
		if err == nil {
			return c.reopen(file, flags, mode)
		} else if !errors.Is(err, unix.ENOENT) || flags&unix.O_CREAT == 0 {
			return errLeftToKernel
		}
		if link, err := os.Readlink(at); err == nil {
			// A dangling link leads to the file to create.
			if dir, _ := path.Split(at); !path.IsAbs(link) {
				link = dir + link
			}
			at = link
		} else if err := c.create(at, flags|unix.O_EXCL, mode); !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return unix.ELOOP
}

func (c *call) create(at string, flags, mode int) error {
	if at[len(at)-1] == '/' {
		return unix.EISDIR
	}
	entry, err := c.entry(at)
	if err != nil {
		return err
	} else if !c.View.mayReplace(entry.real) {
		return errLeftToKernel
	}
	return c.answerOpen(entry.handle, flags, c.newMode(mode))
}

func (c *call) reopen(file target, flags, mode int) error {
	if reads := flags&writeFlags == 0; !c.View.mayWrite(file.real) && (!reads || c.View.access(file.real) == hidden) {
		return errLeftToKernel
	}
	flags &^= unix.O_NOFOLLOW
	switch file.kind {
	case unix.S_IFREG:
		return c.answerOpen(file.handle, flags, 0)
	case unix.S_IFDIR:
		return c.answerOpen(file.handle, flags, c.newMode(mode)) // O_TMPFILE needs the mode.
	case unix.S_IFIFO:
		// Opening a FIFO blocks until its other end is opened.
		opened := c.opened
		c.opened = nil
		go func() {
			c.answer(c.answerOpen(file.handle, flags, 0))
			for _, fd := range opened {
				closeFD(fd)
			}
		}()
		return errAnswered
	}
	return errLeftToKernel
}

// place returns the handle of an entry that may allows. For any other, Landlock gives
// the caller the error that it expects.
func (c *call) place(n name, may func(string) bool) (string, error) {
	at, err := c.locate(n)
	if err != nil {
		return "", errLeftToKernel
	}
	entry, err := c.entry(at)
	if err == nil && !may(entry.real) {
		err = errLeftToKernel
	}
	return entry.handle, err
}

// existing returns the handle of a file that may change. It never hands a call back,
// because Landlock guards neither modes nor times.
func (c *call) existing(n name, follow bool) (string, error) {
	at, err := c.locate(n)
	if err != nil {
		return "", err
	}
	flags := unix.O_NOFOLLOW
	if follow {
		flags = 0
	}
	file, err := c.file(at, flags)
	if err == nil && !c.View.mayWrite(file.real) {
		err = unix.EACCES
	}
	return file.handle, err
}

func (c *call) mkdir(n name, mode int) error {
	at, err := c.place(n, c.View.mayWrite)
	if err != nil {
		return err
	}
	return unix.Mkdir(at, c.newMode(mode))
}

func (c *call) mknod(n name, mode int) error {
	at, err := c.place(n, c.View.mayReplace)
	if err != nil || c.args[mode]&unix.S_IFMT != unix.S_IFIFO {
		return cmp.Or(err, errLeftToKernel)
	}
	return unix.Mkfifo(at, c.newMode(mode))
}

func (c *call) remove(n name, flags int) error {
	at, err := c.place(n, c.View.mayReplace)
	if err != nil {
		return err
	}
	return unix.Unlinkat(unix.AT_FDCWD, at, flags)
}

func (c *call) rename(from, to name, flags int) error {
	source, sourceErr := c.place(from, c.View.mayReplace)
	at, err := c.place(to, c.View.mayReplace)
	if err := cmp.Or(sourceErr, err); err != nil {
		return err
	}
	return unix.Renameat2(unix.AT_FDCWD, source, unix.AT_FDCWD, at, uint(flags))
}

// link takes only a writable source, or the new name would be a way to change it.
func (c *call) link(from, to name, flags int) error {
	source, sourceErr := c.existing(from, flags&unix.AT_SYMLINK_FOLLOW != 0)
	at, err := c.place(to, c.View.mayReplace)
	if err := cmp.Or(sourceErr, err); err != nil {
		return err
	}
	return unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, at, unix.AT_SYMLINK_FOLLOW)
}

func (c *call) symlink(n name) error {
	text, textErr := c.text(0)
	at, err := c.place(n, c.View.mayReplace)
	if err := cmp.Or(textErr, err); err != nil {
		return err
	}
	return unix.Symlink(text, at)
}

func (c *call) chmod(n name, mode int) error {
	file, err := c.existing(n, true)
	if err != nil {
		return err
	}
	return unix.Chmod(file, uint32(c.args[mode])&modeBits)
}

func (c *call) truncate() error {
	file, err := c.existing(name{absent, 0}, true)
	if err != nil {
		return err
	}
	return unix.Truncate(file, int64(c.args[1]))
}

func (c *call) setTimes() error {
	n, follow := name{0, 1}, c.int(3)&unix.AT_SYMLINK_NOFOLLOW == 0
	if text, err := c.text(1); c.args[1] == 0 || err == nil && text == "" && c.int(3)&unix.AT_EMPTY_PATH != 0 {
		n, follow = name{0, absent}, true
	}
	file, err := c.existing(n, follow)
	if err != nil {
		return err
	}
	times := [2]unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	if c.args[2] != 0 {
		if _, err := c.read(2, unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))); err != nil {
			return err
		}
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, times[:], 0)
}
