package media

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/store"
)

// folders lists those that hold received files.
const folders store.State[[]backend.Place] = "media folders"

func (m *Media) remember(place backend.Place) error {
	return m.DB.Update(func(tx *store.Tx) error {
		all, err := folders.Get(tx.Reader)
		if err != nil || slices.Contains(all, place) {
			return err
		}
		tx.AfterCommit(func() {
			select {
			case m.received <- struct{}{}:
			default:
			}
		})
		return folders.Set(tx, append(all, place))
	})
}

// CleanUp removes old files once a day, for as long as there are any, until ctx ends.
func (m *Media) CleanUp(ctx context.Context) {
	for ctx.Err() == nil {
		all, err := folders.Get(m.DB.Reader)
		for _, place := range all {
			err = errors.Join(err, m.sweep(place))
		}
		if err != nil {
			m.Log.Warn("cannot clean up received files", "error", err)
		}
		if len(all) == 0 {
			select {
			case <-m.received:
			case <-ctx.Done():
			}
		}
		// The only error is the end of ctx, which also ends the loop.
		_ = backoff.Sleep(ctx, 24*time.Hour)
	}
}

func (m *Media) sweep(place backend.Place) error {
	if left, err := m.prune(place); err != nil || left > 0 {
		return err
	}
	return m.DB.Update(func(tx *store.Tx) error {
		all, err := folders.Get(tx.Reader)
		return errors.Join(err, folders.Set(tx, slices.DeleteFunc(all, func(p backend.Place) bool { return p == place })))
	})
}

// prune removes a folder's expired files, and returns how many are left.
func (m *Media) prune(place backend.Place) (left int, err error) {
	folder, err := m.Files.OpenAt(place)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = folder.Close() }()
	files, _, err := receivedIn(folder)
	for _, e := range files {
		if time.Since(e.Modified) > m.KeepFor {
			err = errors.Join(err, folder.Apply(backend.Change{Name: inbound + "/" + e.Name, Remove: true}))
		} else {
			left++
		}
	}
	return left, err
}
