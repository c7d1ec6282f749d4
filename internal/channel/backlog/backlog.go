// Package backlog lets a channel find what it has missed, on a service that keeps
// history but no queue.
package backlog

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	// Reach is the age from which a missed message stays unanswered.
	Reach     = 24 * time.Hour
	maxPlaces = 50

	cursorKey, placesKey = "cursor", "places"
)

// A Marks keeps how far an account has read, and the places that its service cannot list.
// A position is a number that grows with time across all chats.
type Marks struct {
	State chat.State
	// At returns the position of a moment.
	At func(time.Time) int64

	mu sync.Mutex
}

// Since returns the position after which messages may have been missed. A first start has missed none.
func (m *Marks) Since() (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at, err := m.cursor()
	if err == nil && at == 0 {
		at = m.At(time.Now())
		err = m.State.Set(cursorKey, strconv.FormatInt(at, 10))
	}
	return max(at, m.At(time.Now().Add(-Reach))), err
}

func (m *Marks) cursor() (int64, error) {
	text, err := m.State.Get(cursorKey)
	if err != nil || text == "" {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

// Advance records that everything up to a position has been taken.
func (m *Marks) Advance(to int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at, err := m.cursor(); err != nil || to <= at {
		return err
	}
	return m.State.Set(cursorKey, strconv.FormatInt(to, 10))
}

// Places returns those most recently remembered.
func (m *Marks) Places() ([]string, error) {
	text, err := m.State.Get(placesKey)
	return strings.Fields(text), err
}

// Remember keeps a place, whose name has no white space.
func (m *Marks) Remember(place string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	places, err := m.Places()
	if err != nil || len(places) > 0 && places[0] == place {
		return err
	}
	places = slices.Insert(slices.DeleteFunc(places, func(p string) bool { return p == place }), 0, place)
	return m.State.Set(placesKey, strings.Join(places[:min(len(places), maxPlaces)], " "))
}

// Read runs a request for history. It waits out rate limits, since starting over would
// meet them again, and passes over what the bot may not read.
func Read(ctx context.Context, request func() error) error {
	for {
		err := request()
		if _, refused := errors.AsType[*chat.PermanentError](err); refused {
			return nil
		}
		retry, ok := errors.AsType[*chat.RetryError](err)
		if !ok || retry.After == 0 || retry.After > time.Minute {
			return err
		}
		if err := backoff.Sleep(ctx, retry.After); err != nil {
			return err
		}
	}
}
