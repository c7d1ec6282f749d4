package reload

import (
	"path/filepath"
	"strings"

	"github.com/fsnotify/fsnotify"

	"github.com/chela-agent/chela/internal/config"
)

// diskFiles watches files one by one, and their folder only when it has to: that also
// holds the database, whose every commit would wake the watcher.
type diskFiles struct {
	home    string
	watcher *fsnotify.Watcher
	changed chan struct{}
	done    chan struct{}
}

// OpenFiles returns the [Files] of a home folder.
func OpenFiles(home string) (Files, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	f := &diskFiles{home, watcher, make(chan struct{}, 1), make(chan struct{})}
	go f.relay()
	return f, nil
}

func (f *diskFiles) relay() {
	defer close(f.done)
	for {
		select {
		case event, open := <-f.watcher.Events:
			if !open {
				return
			}
			if name := filepath.Base(event.Name); strings.HasPrefix(name, "chela.db") || name == "config.lock" {
				continue
			}
		case _, open := <-f.watcher.Errors:
			// An error means that events were lost, so a change may have been missed.
			if !open {
				return
			}
		}
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
}

func (f *diskFiles) Follow(paths []string, wide bool) {
	for _, path := range f.watcher.WatchList() {
		// The watch of a deleted file is gone already.
		_ = f.watcher.Remove(path)
	}
	paths = append(paths, filepath.Join(f.home, config.EnvName))
	if wide {
		paths = append(paths, f.home)
	}
	for _, path := range paths {
		// A missing file makes the reload fail, after which the whole folder is watched.
		_ = f.watcher.Add(path)
	}
}

func (f *diskFiles) Changed() <-chan struct{} { return f.changed }

func (f *diskFiles) Close() {
	_ = f.watcher.Close()
	<-f.done
}
