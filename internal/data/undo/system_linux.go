package undo

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func (s *state) addSystem(info fs.FileInfo) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return
	}
	s.User, s.Group, s.changed = int(stat.Uid), int(stat.Gid), stat.Ctim.Nano()
	if s.Kind == regular && stat.Nlink > 1 {
		s.Inode = stat.Ino
	}
}

// hardLink gives a file in a folder a second name outside it.
func hardLink(dir *os.Root, name, to string) error {
	folder, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Linkat(int(folder.Fd()), name, unix.AT_FDCWD, to, 0)
}

// restoreOwner matters only to root, and fails for anyone else who is not the owner already.
func restoreOwner(dir *os.Root, name string, s state) { _ = dir.Lchown(name, s.User, s.Group) }
