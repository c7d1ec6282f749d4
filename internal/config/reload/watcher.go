// Package reload notices when the config's files have been saved.
package reload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/config"
)

const (
	debounce = 300 * time.Millisecond
	// An editor may remove a file before it writes it anew.
	retries    = 2
	retryPause = 150 * time.Millisecond
)

// Files reports changes to files.
type Files interface {
	// Follow replaces what is reported: these files, and if wide any new one that could
	// be part of the config.
	Follow(paths []string, wide bool)
	Changed() <-chan struct{}
	Close()
}

// A Watcher reloads once the files have been quiet for a moment.
type Watcher struct {
	Files Files
	// Paths returns the files of the config in force.
	Paths  func() []string
	Reload func() error
	// Refuse reports why a reload was not tried.
	Refuse func(error) error
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	defer w.Files.Close()
	w.follow(nil)
	var quiet <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.Files.Changed():
			quiet = time.After(debounce)
		case <-quiet:
			// Saving by rename replaces the files, so they are watched anew in case of a save during the reload.
			w.follow(nil)
			w.follow(w.reload(ctx))
		}
	}
}

func (w *Watcher) follow(reloadErr error) {
	paths := w.Paths()
	w.Files.Follow(paths, reloadErr != nil || !slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == config.FileName }))
}

func (w *Watcher) reload(ctx context.Context) error {
	for try := 0; ; try++ {
		paths := w.Paths()
		i := slices.IndexFunc(paths, func(path string) bool {
			_, err := os.Stat(path)
			return errors.Is(err, fs.ErrNotExist)
		})
		switch {
		case i < 0:
			return w.Reload()
		case try < retries:
			if err := backoff.Sleep(ctx, retryPause); err != nil {
				return err
			}
		case filepath.Base(paths[i]) == config.FileName:
			// A missing config file would load as all defaults.
			return w.Refuse(fmt.Errorf("%s is gone; put it back, or restart to go on without it", paths[i]))
		default:
			return w.Reload()
		}
	}
}
