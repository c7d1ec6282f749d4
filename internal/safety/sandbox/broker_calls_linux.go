package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/safety/autorun"
)

// brokered has every system call that changes a file by its name or changes its mode,
// those that decide a new file's or ask whether one could change, and those that an observer of reads must see.
var brokered = map[string]func(*call) error{
	"open":       func(c *call) error { return c.open(name{absent, 0}, c.int(1), 2) },
	"openat":     func(c *call) error { return c.open(name{0, 1}, c.int(2), 3) },
	"creat":      func(c *call) error { return c.open(name{absent, 0}, unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, 1) },
	"mkdir":      func(c *call) error { return c.mkdir(name{absent, 0}, 1) },
	"mkdirat":    func(c *call) error { return c.mkdir(name{0, 1}, 2) },
	"mknod":      func(c *call) error { return c.mknod(name{absent, 0}, 1) },
	"mknodat":    func(c *call) error { return c.mknod(name{0, 1}, 2) },
	"rmdir":      func(c *call) error { return c.remove(name{absent, 0}, unix.AT_REMOVEDIR) },
	"unlink":     func(c *call) error { return c.remove(name{absent, 0}, 0) },
	"unlinkat":   func(c *call) error { return c.remove(name{0, 1}, c.int(2)) },
	"rename":     func(c *call) error { return c.rename(name{absent, 0}, name{absent, 1}, 0) },
	"renameat":   func(c *call) error { return c.rename(name{0, 1}, name{2, 3}, 0) },
	"renameat2":  func(c *call) error { return c.rename(name{0, 1}, name{2, 3}, c.int(4)) },
	"link":       func(c *call) error { return c.link(name{absent, 0}, name{absent, 1}, 0) },
	"linkat":     func(c *call) error { return c.link(name{0, 1}, name{2, 3}, c.int(4)) },
	"symlink":    func(c *call) error { return c.symlink(name{absent, 1}) },
	"symlinkat":  func(c *call) error { return c.symlink(name{1, 2}) },
	"chmod":      func(c *call) error { return c.chmod(name{absent, 0}, 1) },
	"fchmod":     func(c *call) error { return c.chmod(name{0, absent}, 1) },
	"fchmodat":   func(c *call) error { return c.chmod(name{0, 1}, 2) },
	"access":     func(c *call) error { return c.mayWrite(name{absent, 0}) },
	"faccessat":  func(c *call) error { return c.mayWrite(name{0, 1}) },
	"faccessat2": func(c *call) error { return c.mayWrite(name{0, 1}) },
	"truncate":   (*call).truncate,
	"utimensat":  (*call).setTimes,
	"umask":      func(c *call) error { c.umaskOf = 0; return errLeftToKernel },
	"execve":     func(c *call) error { return c.execute(name{absent, 0}) },
	"execveat":   func(c *call) error { return c.execute(name{0, 1}) },
}

// modeBits leaves out set-user-id and set-group-id.
const modeBits = 0o1777

// newMode is the mode in an argument, less the caller's umask.
func (c *call) newMode(arg int) uint32 {
	if c.umaskOf != c.thread {
		umask, err := procField(int(c.thread), "status", "Umask", 8)
		if err != nil {
			umask = 0o077
		}
		c.umask, c.umaskOf = uint32(umask), c.thread
	}
	return uint32(c.args[arg]) & modeBits &^ c.umask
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
	return c.add(OpReplace, entry, func() error { return c.answerOpen(entry, flags, c.newMode(mode)) })
}

// add makes a new entry. Where there is one already, the call fails and is not worth telling.
func (c *call) add(op FileOp, at target, apply func() error, from ...string) error {
	return c.addEntry(op, at, false, apply, from...)
}

func (c *call) addEntry(op FileOp, at target, folder bool, apply func() error, from ...string) error {
	if unix.Fstatat(at.dir, at.name, &unix.Stat_t{}, unix.AT_SYMLINK_NOFOLLOW) == nil {
		return unix.EEXIST
	}
	return c.changeUnlessGit(at, folder, func() error { return c.events.add(op, at.real, folder, apply, from...) })
}

// execute only looks on. A file that is executed by its descriptor was seen when it was opened.
func (c *call) execute(n name) error {
	at, err := c.locate(n)
	if err != nil {
		return errLeftToKernel
	}
	file, err := c.file(at, 0)
	if err != nil {
		return errLeftToKernel
	}
	return cmp.Or(c.noteRead(file), errLeftToKernel)
}

// mayWrite says no where the view does, so that an installer looks for another place before it fails.
func (c *call) mayWrite(n name) error {
	if at, err := c.locate(n); err == nil {
		if file, err := c.file(at, 0); err == nil && c.View.access(file.real) == readable {
			return unix.EROFS
		}
	}
	return errLeftToKernel
}

func (c *call) noteRead(file target) error {
	if !c.ObserveReads || !c.events.unread(file.real) || fileType(file.held) != unix.S_IFREG || c.View.access(file.real) == hidden {
		return nil
	}
	return c.events.reading(file.real)
}

// write changes the content of a regular file.
func (c *call) write(file target, whole bool, apply func() error) error {
	if len(c.Observed) > 0 && removedButKept(file) {
		return unix.EACCES
	} else if err := c.checkGit(file.real); err != nil {
		return err
	} else if whole {
		return c.events.change(OpReplace, file.real, apply)
	}
	return c.events.change(OpWrite, file.real, apply)
}

func (c *call) reopen(file target, flags, mode int) error {
	if flags&unix.O_ACCMODE != unix.O_WRONLY && flags&unix.O_TRUNC == 0 {
		if err := c.noteRead(file); err != nil {
			return err
		}
	}
	reads := flags&writeFlags == 0
	if reads && !c.opensAll {
		return errLeftToKernel
	}
	if !c.View.mayWrite(file.real) && (!reads || c.View.access(file.real) == hidden) {
		return errLeftToKernel
	}
	flags &^= unix.O_NOFOLLOW
	switch fileType(file.held) {
	case unix.S_IFREG:
		open := func() error { return c.answerOpen(file, flags, 0) }
		if flags&writeFlags&^unix.O_CREAT == 0 {
			return open()
		}
		return c.write(file, flags&unix.O_TRUNC != 0, open)
	case unix.S_IFDIR:
		return c.answerOpen(file, flags, c.newMode(mode)) // O_TMPFILE needs the mode.
	case unix.S_IFIFO:
		// Opening a FIFO blocks until its other end is opened.
		opened := c.opened
		c.opened = nil
		c.waiting.Add(1)
		go func() {
			defer c.waiting.Add(-1)
			defer closeFDs(opened)
			err := becomeBroker()
			if err == nil {
				err = c.answerOpen(file, flags, 0)
			}
			c.answer(err)
		}()
		return errAnswered
	}
	return errLeftToKernel
}

// place returns an entry that may allows. For any other, Landlock gives
// the caller the error that it expects.
func (c *call) place(n name, may func(string) bool) (target, error) {
	at, err := c.locate(n)
	if err != nil {
		return target{}, errLeftToKernel
	}
	entry, err := c.entry(at)
	if err == nil && !may(entry.real) {
		err = errLeftToKernel
	}
	return entry, err
}

// existing returns a file that may change. It never hands a call back,
// because Landlock guards neither modes nor times.
func (c *call) existing(n name, follow bool) (target, error) {
	at, err := c.locate(n)
	if err != nil {
		return target{}, err
	}
	flags := unix.O_NOFOLLOW
	if follow {
		flags = 0
	}
	file, err := c.file(at, flags)
	if err == nil && !c.View.mayWrite(file.real) {
		err = unix.EACCES
	}
	return file, err
}

func (c *call) mkdir(n name, mode int) error {
	at, err := c.place(n, c.View.mayWrite)
	if err != nil {
		return err
	}
	return c.addEntry(OpMake, at, true, func() error { return unix.Mkdirat(at.dir, at.name, c.newMode(mode)) })
}

func (c *call) mknod(n name, mode int) error {
	at, err := c.place(n, c.View.mayReplace)
	if err != nil || c.args[mode]&unix.S_IFMT != unix.S_IFIFO {
		return cmp.Or(err, errLeftToKernel)
	}
	return c.add(OpMake, at, func() error { return unix.Mkfifoat(at.dir, at.name, c.newMode(mode)) })
}

func (c *call) remove(n name, flags int) error {
	at, err := c.place(n, c.View.mayReplace)
	if err != nil {
		return err
	}
	return c.events.change(OpRemove, at.real, func() error { return unix.Unlinkat(at.dir, at.name, flags) })
}

func (c *call) rename(from, to name, flags int) error {
	source, sourceErr := c.place(from, c.View.mayReplace)
	at, err := c.place(to, c.View.mayReplace)
	if err := cmp.Or(sourceErr, err); err != nil {
		return err
	}
	op := OpMove
	if flags&unix.RENAME_EXCHANGE != 0 {
		op = OpExchange
	}
	return c.events.change(op, at.real, func() error { return c.renameUnlessGit(source, at, flags) }, source.real)
}

// link takes only a writable source, or the new name would be a way to change it.
func (c *call) link(from, to name, flags int) error {
	source, sourceErr := c.existing(from, flags&unix.AT_SYMLINK_FOLLOW != 0)
	at, err := c.place(to, c.View.mayReplace)
	if err := cmp.Or(sourceErr, err); err != nil {
		return err
	}
	if len(c.Observed) > 0 && removedButKept(source) {
		return unix.ENOENT
	}
	if err := c.checkGit(source.real); err != nil {
		return err
	}
	return c.add(OpLink, at, func() error {
		return unix.Linkat(source.dir, source.name, at.dir, at.name, unix.AT_SYMLINK_FOLLOW)
	}, source.real)
}

func (c *call) symlink(n name) error {
	text, textErr := c.text(0)
	at, err := c.place(n, c.View.mayReplace)
	if err := cmp.Or(textErr, err); err != nil {
		return err
	}
	if strings.EqualFold(path.Base(at.real), ".git") && c.guardsGit(at.real) {
		return c.refuse(at.real, errGitRuns)
	}
	return c.add(OpMake, at, func() error { return unix.Symlinkat(text, at.dir, at.name) })
}

func (c *call) chmod(n name, mode int) error {
	file, err := c.existing(n, true)
	if err != nil {
		return err
	}
	if c.args[mode]&0o111 != 0 && fileType(file.held) == unix.S_IFREG && !autorun.IsConfig(file.real) {
		// A hook that is switched off must stay so.
		if err := c.checkGit(file.real); err != nil {
			return err
		}
	}
	return c.events.change(OpAttributes, file.real, func() error { return unix.Fchmodat(file.dir, file.name, uint32(c.args[mode])&modeBits, 0) })
}

func (c *call) truncate() error {
	file, err := c.existing(name{absent, 0}, true)
	if err != nil {
		return err
	}
	return c.write(file, c.args[1] == 0, func() error { return unix.Truncate(file.handle(), int64(c.args[1])) })
}

func (c *call) setTimes() error {
	n, follow := name{0, 1}, c.int(3)&unix.AT_SYMLINK_NOFOLLOW == 0
	byDescriptor := c.args[1] == 0
	if !byDescriptor && c.int(3)&unix.AT_EMPTY_PATH != 0 {
		text, err := c.text(1)
		byDescriptor = err == nil && text == ""
	}
	if byDescriptor {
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
	return c.events.change(OpAttributes, file.real, func() error { return unix.UtimesNanoAt(file.dir, file.name, times[:], 0) })
}
