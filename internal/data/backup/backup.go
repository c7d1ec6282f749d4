// Package backup packs a home folder into one file while it is in use, does so every day,
// and unpacks such a file.
//
// The file is a gzipped tar: manifest.json, the home folder under home/, the workspaces
// that lie outside it under workspaces/<agent>/, and left-out.txt if anything was.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Folder is where backups go in the home folder.
const Folder = "backups"

const (
	format       = 1
	manifestName = "manifest.json"
	lockName     = "backup.lock"
	// scratchPrefix opens the names of this package's temporary files.
	scratchPrefix = ".chela-backup-"
	asidePrefix   = "before-restore-"
)

// A Manifest describes a backup. Its JSON form is a stored format.
type Manifest struct {
	Format  int       `json:"format"`
	Created time.Time `json:"createdAt"`
	Home    string    `json:"home"`
	// Workspaces has, by agent, where those outside the home folder were.
	Workspaces      map[string]string `json:"workspaces"`
	WithoutDatabase bool              `json:"withoutDatabase,omitzero"`
	WithoutSecrets  bool              `json:"withoutSecrets,omitzero"`
}

// A Result describes a file that was written.
type Result struct {
	File  string `json:"file"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
	// LeftOut is all that the file does not hold, and Lost the part of it that has content to miss.
	LeftOut Omissions `json:"leftOut,omitzero"`
	Lost    Omissions `json:"lost,omitzero"`
}

// Create writes a backup to file, which must not exist.
func Create(ctx context.Context, s Source, file string) (r Result, err error) {
	if _, err := os.Lstat(file); err == nil {
		return r, fmt.Errorf("%s exists; name a new file", file)
	}
	scratch, release, err := openScratch(ctx, s.Home)
	if err != nil {
		return r, err
	}
	defer release()
	out, err := os.CreateTemp(filepath.Dir(file), scratchPrefix)
	if err != nil {
		return r, fmt.Errorf("%w; name a file in a folder that you can write to", err)
	}
	defer func() { _ = os.Remove(out.Name()) }()
	r, err = packFile(ctx, s, scratch, out)
	if err != nil {
		return Result{}, fmt.Errorf("no backup was made: %w", err)
	}
	r.File = file
	return r, os.Rename(out.Name(), file)
}

// packFile writes an archive to out, and closes that.
func packFile(ctx context.Context, s Source, scratch string, out *os.File) (Result, error) {
	r, err := pack(ctx, s, scratch, out)
	size, seekErr := out.Seek(0, io.SeekCurrent)
	r.File, r.Bytes = out.Name(), size
	return r, errors.Join(err, seekErr, out.Sync(), out.Close())
}

// openScratch waits until no other backup of home is being made, clears away what a killed
// one has left, and returns an empty folder among the backups.
func openScratch(ctx context.Context, home string) (scratch string, release func(), err error) {
	dir := filepath.Join(home, Folder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(home, lockName))
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
		return "", nil, err
	}
	release = func() {
		// The next backup clears away what cannot be removed now.
		_ = errors.Join(removePrefixed(dir, scratchPrefix), lock.Unlock())
	}
	if err = removePrefixed(dir, scratchPrefix); err == nil {
		scratch, err = os.MkdirTemp(dir, scratchPrefix)
	}
	if err != nil {
		release()
		return "", nil, err
	}
	return scratch, release, nil
}

func removePrefixed(dir, prefix string) error {
	all, err := names(dir)
	for _, name := range all {
		if strings.HasPrefix(name, prefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}

// cancellable is a reader that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
