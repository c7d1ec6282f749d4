// Package mirror copies each conversation to a JSONL file in OpenClaw's format.
// The files are for people and their tools; Chela never relies on them.
package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// delay keeps the copying off the path of a turn, and lets one pass serve many.
const delay = time.Second

// A Mirror keeps the files up to date.
type Mirror struct {
	db   *store.DB
	log  *slog.Logger
	home string
	// workspace returns an agent's folder, which a file's header names.
	workspace func(agent string) string

	flushing sync.Mutex

	mu     sync.Mutex
	timer  *time.Timer // nil unless a pass is due
	closed bool
}

// Start mirrors what is behind, and from then on whatever is added.
func Start(db *store.DB, log *slog.Logger, home string, workspace func(agent string) string) *Mirror {
	m := &Mirror{db: db, log: log, home: home, workspace: workspace}
	if db.Shared() { // no one node's disk could have it whole
		return m
	}
	db.Subscribe(store.HistoryGrew.On(func(turn.ConversationID) { m.schedule() }))
	m.schedule()
	return m
}

// Close brings the files up to date and stops.
func (m *Mirror) Close(context.Context) {
	m.mu.Lock()
	m.closed = true
	if m.timer != nil {
		m.timer.Stop()
	}
	m.mu.Unlock()
	if !m.db.Shared() {
		m.flush()
	}
}

func (m *Mirror) schedule() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer == nil && !m.closed {
		m.timer = time.AfterFunc(delay, func() {
			m.mu.Lock()
			m.timer = nil
			m.mu.Unlock()
			m.flush()
		})
	}
}

func (m *Mirror) flush() {
	m.flushing.Lock()
	defer m.flushing.Unlock()
	behind, err := m.db.Unmirrored()
	var done []store.Conversation
	for _, id := range behind {
		c, copyErr := m.copy(id)
		err = errors.Join(err, copyErr)
		if copyErr == nil {
			done = append(done, c)
		}
	}
	if len(done) > 0 {
		err = errors.Join(err, m.db.Update(func(tx *store.Tx) error {
			for _, c := range done {
				if err := tx.MarkMirrored(c.ID, c.MirroredEntry, c.MirrorStamp); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	if err != nil {
		m.log.Warn("cannot write the JSONL mirror; the database is unaffected", "error", err)
	}
}

func (m *Mirror) path(c store.Conversation) string {
	return filepath.Join(m.home, "agents", c.Session.Agent(), "sessions", c.UUID+".jsonl")
}

// Remove deletes the file of a conversation that is gone, and any backups of it.
func (m *Mirror) Remove(c store.Conversation) (err error) {
	m.flushing.Lock()
	defer m.flushing.Unlock()
	dir := filepath.Dir(m.path(c))
	names, _ := fs.Glob(os.DirFS(dir), c.UUID+".jsonl*") // the pattern is well-formed
	for _, name := range names {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}

// copy appends what a conversation's file lacks, and returns the new position.
func (m *Mirror) copy(id turn.ConversationID) (store.Conversation, error) {
	c, err := m.db.Conversation(id)
	if err != nil {
		return c, err
	}
	path := m.path(c)
	if stamp(path) != c.MirrorStamp {
		c.MirroredEntry = 0 // someone else wrote, or we were killed: check all of it
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return c, err
	}
	last, err := m.complete(path, c)
	if errors.Is(err, errDamaged) {
		backup := fmt.Sprintf("%s.bak-%d-%d", path, os.Getpid(), time.Now().UnixMilli())
		m.log.Warn("a mirror file was damaged and is written anew", "backup", backup)
		if err = os.Rename(path, backup); err == nil {
			last, err = m.complete(path, c)
		}
	}
	c.MirroredEntry, c.MirrorStamp = last, stamp(path)
	return c, err
}

var errDamaged = errors.New("the file is not the beginning of its conversation")

// complete appends what follows the mirrored entry. If there is none, it first checks
// what the file has.
func (m *Mirror) complete(path string, c store.Conversation) (last store.EntryID, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w := &continuation{file: file}
	if c.MirroredEntry == 0 {
		if w.unchecked, err = file.Seek(0, io.SeekEnd); err != nil {
			return 0, err
		}
	}
	last, err = m.Render(w, c, c.MirroredEntry)
	if err == nil && w.unchecked > 0 {
		err = errDamaged
	}
	return last, err
}

// A continuation compares what is written with what a file has, and appends the rest.
type continuation struct {
	file               *os.File
	checked, unchecked int64
}

func (c *continuation) Write(data []byte) (int, error) {
	have := make([]byte, min(int64(len(data)), c.unchecked))
	if _, err := c.file.ReadAt(have, c.checked); err != nil {
		return 0, err
	}
	rest, intact := bytes.CutPrefix(data, have)
	if !intact {
		return 0, errDamaged
	}
	c.checked, c.unchecked = c.checked+int64(len(have)), c.unchecked-int64(len(have))
	if len(rest) == 0 {
		return len(have), nil
	}
	n, err := c.file.Write(rest)
	return len(have) + n, err
}

// stamp changes whenever a file does.
func stamp(path string) string {
	s, _ := textfile.StampOf(path) // A missing file has the empty stamp.
	return s.String()
}
