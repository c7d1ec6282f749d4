package store

import "slices"

// A listener is a function added to a [Topic] or a [Hook].
type listener struct {
	f any
	// view is the view that it was added through, or nil.
	view *DB
}

// View returns the same database, with listeners and hooks of its own. Those do
// nothing until [DB.Switch] names it. It must not be closed.
func (db *DB) View() *DB {
	view := *db
	view.isView = true
	return &view
}

// Switch drops the listeners and hooks of the view in force, and puts those of db in
// their place, between two transactions. next runs at that moment.
func (db *DB) Switch(next func()) error {
	return db.UpdateUnsynced(func(*Tx) error {
		defer next()
		db.mu.Lock()
		defer db.mu.Unlock()
		for key, all := range db.listeners {
			db.listeners[key] = slices.DeleteFunc(slices.Clone(all), func(l listener) bool { return l.view != nil && l.view != db })
		}
		db.inForce = db
		return nil
	})
}

func (db *DB) listen(key, f any) {
	l := listener{f: f}
	if db.isView {
		l.view = db
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.listeners[key] = append(db.listeners[key], l)
}

// listening returns the functions in force for a topic or a hook.
func (w *writer) listening(key any) (fs []any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.listeners[key] {
		if l.view == nil || l.view == w.inForce {
			fs = append(fs, l.f)
		}
	}
	return fs
}
