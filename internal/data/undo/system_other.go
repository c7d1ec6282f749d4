//go:build !linux

package undo

import (
	"errors"
	"io/fs"
	"os"
)

func (s *state) addSystem(info fs.FileInfo) { s.changed = info.ModTime().UnixNano() }

func hardLink(*os.Root, string, string) error { return errors.ErrUnsupported }

func restoreOwner(*os.Root, string, state) {}
