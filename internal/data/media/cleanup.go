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
	if left, err := m.prune(place, ""); err != nil || left > 0 {
		return err
	}
	return m.DB.Update(func(tx *store.Tx) error {
		all, err := folders.Get(tx.Reader)
		return errors.Join(err, folders.Set(tx, slices.DeleteFunc(all, func(p backend.Place) bool { return p == place })))
	})
}

// prune removes a folder's expired files, and the oldest until the rest fit. The file
// named fresh, which has just come, stays.
func (m *Media) prune(place backend.Place, fresh string) (left int, err error) {
	var entries []backend.Entry
	folder, err := m.Files.OpenAt(place)
	if err == nil {
		defer func() { _ = folder.Close() }()
		entries, err = folder.List(inbound)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	slices.SortFunc(entries, func(a, b backend.Entry) int { return b.Modified.Compare(a.Modified) })
	var kept int64
	if i := slices.IndexFunc(entries, func(e backend.Entry) bool { return e.Name == fresh }); i >= 0 {
		kept, left = entries[i].Size, 1
	}
	for _, e := range entries {
		if !e.Mode.IsRegular() || e.Name == fresh {
			continue
		}
		kept += e.Size
		if kept > m.KeepBytes || time.Since(e.Modified) > m.KeepFor {
			err = errors.Join(err, folder.Apply(backend.Change{Name: inbound + "/" + e.Name, Remove: true}))
		} else {
			left++
		}
	}
	return left, err
}
