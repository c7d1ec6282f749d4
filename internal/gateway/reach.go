package gateway

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/turn"
)

// SessionScope is OpenClaw's word for every scope but one global session.
const SessionScope = "per-sender"

func (s *Server) parseKey(name, agent string) turn.SessionKey {
	return turn.ParseSessionKey(name, cmp.Or(strings.ToLower(agent), s.Intake.Agents[0]))
}

// SessionKey returns the session that a caller means, as a message of theirs would find it.
func (s *Server) SessionKey(caller rpc.Caller, name, agent string) (turn.SessionKey, error) {
	req := newRequest(caller, "", s.parseKey(name, agent), "")
	if err := s.Intake.Roles.Admit(req); err != nil {
		return "", err
	}
	return req.Session, nil
}

// Sees reports whether a caller may read a session.
func (s *Server) Sees(caller rpc.Caller, key turn.SessionKey) bool {
	if caller.Role == turn.Owner {
		return true
	}
	meant, err := s.SessionKey(caller, string(key), "")
	return err == nil && meant == key
}

// onlyUser returns the user to whose sessions a caller is confined, or "".
func (s *Server) onlyUser(caller rpc.Caller) string {
	if s.Intake.Roles[caller.Role].Sessions == policy.All && !isConfinedPerson(caller) {
		return ""
	}
	return caller.User()
}

// isConfinedPerson reports whether a caller is a person who is no owner. Their user is also that of
// sessions which they may not read, such as a group's in which they were first to write.
func isConfinedPerson(caller rpc.Caller) bool { return caller.SignedIn() && caller.Role != turn.Owner }

// mostSifted is how many of a person's sessions or hits are read to find those that they may see.
const mostSifted = 2000

// pageSeen returns a page of what read finds, without what is in sessions that the caller may not read.
func pageSeen[T any](s *Server, caller rpc.Caller, p rpc.Paging, key func(T) turn.SessionKey, read func(rpc.Paging) ([]T, error)) ([]T, error) {
	if !isConfinedPerson(caller) {
		return read(p)
	}
	all, err := read(rpc.Paging{Limit: mostSifted})
	page, _ := rpc.Paginate(slices.DeleteFunc(all, func(one T) bool { return !s.Sees(caller, key(one)) }), p)
	return page, err
}
