// Package builtin is the embedding model that Chela runs itself: the files that it fetches, and
// the child process that has them in memory while they are in use.
package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/chela-agent/chela/internal/base/download"
	"github.com/chela-agent/chela/internal/base/setting"
)

const (
	// Name is the model's, which is under the Apache licence.
	Name     = "granite-embedding-107m-multilingual"
	revision = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"

	weightsFile, tokenizerFile = "model.safetensors", "tokenizer.json"

	// spareDisk stays free, for the database above all.
	spareDisk = 200e6
)

// Files are the model's, on this machine or not.
type Files struct {
	// Dir is the folder that has them.
	Dir       string
	pinned    []download.File
	downloads download.Folder
}

// FilesOf returns the files of a home. A mirror, if one is given, has each under its own name.
func FilesOf(host setting.Host, mirror string) Files {
	hub := strings.TrimRight(cmp.Or(host.Vars.Get("HF_ENDPOINT"), "https://huggingface.co"), "/")
	from := cmp.Or(strings.TrimRight(mirror, "/"), hub+"/ibm-granite/"+Name+"/resolve/"+revision) + "/"
	dir := filepath.Join(host.Home, "local", "recall")
	return Files{
		Dir: dir, downloads: download.Folder{Dir: filepath.Join(dir, "downloads"), Getenv: host.Vars.Get},
		pinned: []download.File{
			{URL: from + tokenizerFile, Size: 9081382, Sum: "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78"},
			{URL: from + weightsFile, Size: 214000232, Sum: "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283"},
		},
	}
}

func (f Files) pathOf(file download.File) string { return filepath.Join(f.Dir, path.Base(file.URL)) }

// Installed reports whether all of the files are there.
func (f Files) Installed() bool {
	for _, file := range f.pinned {
		if info, err := os.Stat(f.pathOf(file)); err != nil || info.Size() != file.Size {
			return false
		}
	}
	return true
}

// Size is that of the download, and of what stays on disk.
func (f Files) Size() (bytes int64) {
	for _, file := range f.pinned {
		bytes += file.Size
	}
	return bytes
}

// Install fetches the files that are missing or damaged. If it fails, or the process dies, the
// next call goes on from what has arrived.
func (f Files) Install(ctx context.Context, progress download.Progress) (err error) {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(f.Dir, "download.lock"))
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	var before int64
	for _, file := range f.pinned {
		if sum, err := download.SumOf(f.pathOf(file)); err != nil || sum != file.Sum {
			if err := f.fetch(ctx, file, func(done, _ int64) { progress(before+done, f.Size()) }); err != nil {
				return err
			}
		}
		before += file.Size
	}
	return nil
}

func (f Files) fetch(ctx context.Context, file download.File, progress download.Progress) error {
	needed := file.Size - f.downloads.Received(file) + spareDisk
	if free, _ := download.InspectDisk(f.Dir); free >= 0 && free < needed {
		return fmt.Errorf("that needs %s of free disk, and there is %s; free some", download.InBytes(needed), download.InBytes(free))
	}
	if err := f.downloads.Fetch(ctx, file, progress); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return os.Rename(f.downloads.PathOf(file), f.pathOf(file))
}
