package store

import (
	"errors"
	"fmt"
	"time"

	driver "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/chela-agent/chela/internal/base/backoff"
)

const restoreAdvice = "stop the gateway and run `chela restore --force` with your newest backup, which keeps the damaged file"

// explain adds the cause and the fix to a fault of SQLite's file. One that passes is
// [ErrUnavailable], so that work waits for its end instead of failing.
func explain(err error) error {
	fault, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	switch fault.Code() & 0xff {
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("%w: the disk is full; free some space, and Chela goes on by itself", ErrUnavailable)
	case sqlite3.SQLITE_IOERR:
		return fmt.Errorf("%w: the disk is full or failing, or a quota is used up; free some space, or check the disk (%s)", ErrUnavailable, fault.Error())
	case sqlite3.SQLITE_BUSY:
		return fmt.Errorf("%w: another program has locked %s; close it, and Chela goes on by itself", ErrUnavailable, FileName)
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%s is damaged; %s (%s)", FileName, restoreAdvice, fault.Error())
	}
	return err
}

// retryable reports whether a write has failed for a while only, and surely left no
// trace. Postgres waits by itself, and may leave that in doubt.
func (w *writer) retryable(err error) bool {
	_, local := w.engine.(*sqlite)
	return local && errors.Is(err, ErrUnavailable) && w.retryCtx.Err() == nil
}

func (w *writer) retry(update func(func(*Tx) error) error, f func(*Tx) error) error {
	for failures := 1; ; failures++ {
		if err := update(f); !w.retryable(err) || backoff.Sleep(w.retryCtx, backoff.Delay(failures, time.Second, 5*time.Second)) != nil {
			return err
		}
	}
}

// StopWaiting makes writes fail that would wait for the disk to take them. It is for a shutdown.
func (w *writer) StopWaiting() { w.stopRetrying() }

type writeFault struct {
	text string
	at   time.Time
}

func (w *writer) noteFault(err error) {
	if errors.Is(err, ErrUnavailable) {
		w.lastFault.Store(&writeFault{err.Error(), time.Now()})
	}
}

// RecentFault says why a write of the last minute failed, if the database was the cause.
func (w *writer) RecentFault() string {
	if f := w.lastFault.Load(); f != nil && time.Since(f.at) < time.Minute {
		return f.text
	}
	return ""
}
