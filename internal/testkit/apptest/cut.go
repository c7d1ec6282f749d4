package apptest

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/store"
)

// A Cut is a kill at an exact commit, which needs no help from the gateway. Commits
// are counted in SQLite's write-ahead log. Whatever the gateway can change outside the
// database must ask [Cut.Dead] first, and [Cut.Restart] throws later commits away.
type Cut struct {
	c        *Chela
	commit   int
	late     bool
	database []byte
	// began is the log's header, which changes if SQLite starts it afresh.
	began []byte
	// before is how many commits the log held at the start.
	before int

	mu   sync.Mutex
	kept []byte
	over bool
}

const walHeader, frameHeader = 32, 24

// CutAt plans a kill just after the given commit, counted from now, or if late is set,
// just before the one that follows it.
func (c *Chela) CutAt(commit int, late bool) *Cut {
	c.NeedSQLite()
	// Stopping empties the write-ahead log.
	c.Stop()
	k := &Cut{c: c, commit: commit, late: late, database: c.Database()}
	c.Start()
	_, ends := k.log()
	k.before = len(ends)
	return k
}

func (k *Cut) path(suffix string) string { return filepath.Join(k.c.Home, store.FileName+suffix) }

// log returns the write-ahead log, and where each commit since the start ends in it.
func (k *Cut) log() (wal []byte, ends []int) {
	// The file does not exist before the first commit.
	wal, _ = os.ReadFile(k.path("-wal"))
	if len(wal) < walHeader {
		return nil, nil
	}
	if k.began == nil {
		k.began = wal[:walHeader]
	} else if !bytes.Equal(k.began, wal[:walHeader]) {
		k.c.t.Error("the log was started afresh, so commits cannot be counted: shorten the test")
	}
	size := frameHeader + int(binary.BigEndian.Uint32(wal[8:]))
	for at := walHeader; at+size <= len(wal) && bytes.Equal(wal[at+8:at+16], wal[16:24]); at += size {
		if binary.BigEndian.Uint32(wal[at+4:]) != 0 {
			ends = append(ends, at+size)
		}
	}
	return wal, ends[min(k.before, len(ends)):]
}

// Dead reports whether the gateway has been killed, and not yet restarted.
func (k *Cut) Dead() bool { return k.reached(k.late) }

func (k *Cut) reached(next bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.kept == nil {
		if wal, ends := k.log(); len(ends) > k.commit || len(ends) == k.commit && !next {
			k.kept = wal[:ends[k.commit-1]]
		}
	}
	return k.kept != nil && !k.over
}

// Restart starts a gateway that is at rest again from the chosen commit, if it has
// made that, and reports whether it did. It does so once.
func (k *Cut) Restart() bool {
	if !k.reached(false) {
		return false
	}
	k.c.stop(true)
	k.c.SetDatabase(k.database)
	k.c.write(k.path("-wal"), string(k.kept))
	k.mu.Lock()
	k.over = true
	k.mu.Unlock()
	k.c.Start()
	return true
}

// Committed reports whether text was written to the database before the kill.
func (k *Cut) Committed(text string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return bytes.Contains(k.kept, []byte(text))
}

// Database returns the database's file, while the gateway is stopped.
func (c *Chela) Database() []byte {
	data, err := os.ReadFile(filepath.Join(c.Home, store.FileName))
	require.NoError(c.t, err)
	return data
}

// SetDatabase replaces the database's file, while the gateway is stopped.
func (c *Chela) SetDatabase(data []byte) {
	c.write(filepath.Join(c.Home, store.FileName), string(data))
}
