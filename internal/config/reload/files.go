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
		case _, open := <-f.watcher.Errors: // events were lost, so one may have been missed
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
		_ = f.watcher.Remove(path) // which is gone already if its file is
	}
	paths = append(paths, filepath.Join(f.home, config.EnvName))
	if wide {
		paths = append(paths, f.home)
	}
	for _, path := range paths {
		_ = f.watcher.Add(path) // a missing file makes the reload fail, and the watch wide
	}
}

func (f *diskFiles) Changed() <-chan struct{} { return f.changed }

func (f *diskFiles) Close() {
	_ = f.watcher.Close()
	<-f.done
}
