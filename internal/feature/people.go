package feature

import (
	"time"

	"github.com/chela-agent/chela/internal/store"
)

// ZoneOf returns the time zone of a user, as [turn.Authority.User] names one.
func (e *Env) ZoneOf(store.Reader, string) *time.Location { return e.Zone }

// NameOf returns what the household calls a user.
func (e *Env) NameOf(_ store.Reader, user string) string { return user }
