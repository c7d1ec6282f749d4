package schedule

import (
	"reflect"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// onlyRetimes reports whether a turn's patch does no more than switch a job off, or move it
// without making it fire more often. Such a change adds no instruction, and can be undone.
func (s *Scheduler) onlyRetimes(t *turn.Turn, old, patch Spec) bool {
	now, next := time.Now(), old.patched(patch)
	if next.Schedule.settle(now, s.ZoneOf(s.DB.Reader, t.User())) != nil || next.complete() != nil {
		return false
	}
	// DeleteAfterRun is compared too, since a job that has removed itself cannot be brought back.
	rest := next
	rest.Schedule, rest.Enabled = old.Schedule, old.Enabled
	switch {
	case !reflect.DeepEqual(rest, old), *next.Enabled && !*old.Enabled:
		return false
	case t.Only != nil:
		// The job would take on this turn's tools.
		return false
	case patch.Schedule == When{}:
		return true
	}
	// A job that kept moving itself ahead would fire without end.
	return t.Origin == turn.FromUser && next.Schedule.noMoreOftenThan(old.Schedule, now)
}

const (
	// The spans over which schedules are compared are a day and 52 weeks, less what a change of
	// the clocks can take from them.
	shortSpan, longSpan = 22 * time.Hour, (52*7*24 - 2) * time.Hour
	// maxCounted is a little more than an hourly job's firings in the long span.
	maxCounted = 9000
)

// noMoreOftenThan reports whether w is known to fire no more often than old, from now on.
func (w When) noMoreOftenThan(old When, now time.Time) bool {
	if w.Kind == every && old.Kind == every {
		return w.EveryMs >= old.EveryMs
	}
	for _, span := range []time.Duration{shortSpan, longSpan} {
		if count := w.firings(now, span); count == maxCounted || count > old.firings(now, span) {
			return false
		}
	}
	return true
}

// firings counts the due times in a span that begins with the next one, up to maxCounted.
func (w When) firings(now time.Time, span time.Duration) (count int) {
	first := w.Next(now)
	for due := first; !due.IsZero() && due.Sub(first) < span && count < maxCounted; due = w.Next(due) {
		count++
	}
	return count
}
