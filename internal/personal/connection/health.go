package connection

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// RefusedPause is how long work in the background waits after a [Refused], since providers lock
// an account that keeps trying a wrong password.
const RefusedPause = 30 * time.Minute

// refusal has the reason for as long as a connection's login does not work.
func (c *Connection) refusal() store.State[string] {
	return store.State[string]("refusal of the connection " + c.ID)
}

// sendingRefusal is the same for its SMTP server, which can refuse a login that IMAP takes.
func (c *Connection) sendingRefusal() store.State[string] {
	return store.State[string]("refusal to send of the connection " + c.ID)
}

func (c *Connection) fix() string {
	return fmt.Sprintf("To log in again, run `chela connect --renew %s` on Chela's machine.", c.ID)
}

// Report takes the outcome of a login, and returns it with the fix. The person is told of a
// [Refused] once, and again only after a login has worked in between.
func (c *Connection) Report(outcome error) error { return c.report(c.refusal(), outcome) }

// ReportSending is [Connection.Report] for a login to the SMTP server.
func (c *Connection) ReportSending(outcome error) error { return c.report(c.sendingRefusal(), outcome) }

func (c *Connection) report(state store.State[string], outcome error) error {
	refused, isRefusal := errors.AsType[*Refused](outcome)
	if isRefusal && c.tokens != nil {
		c.tokens.expire()
	}
	if c.set == nil || outcome != nil && !isRefusal {
		return outcome
	}
	env, reason := c.set.env, ""
	if isRefusal {
		reason = textfile.Excerpt(env.Secrets.Redact(refused.Error()), 300)
		outcome = fmt.Errorf("%w. %s", outcome, c.fix())
	}
	if known, _ := state.Get(env.DB.Reader); (known != "") == isRefusal { // What cannot be read is written anew.
		return outcome
	}
	err := env.DB.Update(func(tx *store.Tx) error {
		known, _ := state.Get(tx.Reader)
		if err := state.Set(tx, reason); err != nil || known != "" || !isRefusal {
			return err
		}
		return c.set.tell(tx, c, fmt.Sprintf("Your connection %s has stopped working: %s. %s", markdown.Literal(c.ID), markdown.Literal(reason), c.fix()))
	})
	if err != nil {
		env.Log.Warn("cannot record the state of a connection", "connection", c.ID, "error", err)
	}
	return outcome
}

// placeOf returns the direct chat of a connection's person. It has no chat if none is known.
func (s *Set) placeOf(db store.Reader, c *Connection) (turn.Authority, error) {
	if c.Person == Owner {
		return s.places.Place(db, s.env.Agents[0].ID, "", "")
	}
	for _, user := range s.usersOf(c) {
		service, id, _ := strings.Cut(user, ":")
		place, err := s.places.Place(db, s.env.Agents[0].ID, service, id)
		if _, unknown := errors.AsType[turn.Notice](err); !unknown && (err != nil || id != "" && !place.Group) {
			return place, err
		}
	}
	return turn.Authority{}, nil
}

func (s *Set) tell(tx *store.Tx, c *Connection, text string) error {
	place, err := s.placeOf(tx.Reader, c)
	if err != nil || !place.HasChat() {
		return err
	}
	return tx.QueueNotice(place.Address, text)
}

// Problem says why a connection's login does not work, or returns "".
func (c *Connection) Problem() string {
	db := c.set.env.DB.Reader
	if reason, _ := c.refusal().Get(db); reason != "" { // The database's own faults are reported elsewhere.
		return fmt.Sprintf("connections.%s: %s. %s", c.ID, reason, c.fix())
	} else if reason, _ := c.sendingRefusal().Get(db); reason != "" {
		return fmt.Sprintf("connections.%s.smtp: at the last try to send, %s. %s", c.ID, reason, c.fix())
	}
	return ""
}

func (s *Set) problems() (problems []string) {
	for _, c := range s.all {
		if problem := c.Problem(); problem != "" {
			problems = append(problems, problem)
		}
		if c.Person != Owner && !strings.Contains(s.usersOf(c)[0], ":") {
			problems = append(problems, fmt.Sprintf(`connections.%s.person is %q, who is nobody; write "owner", a user such as "telegram:123456789", or a name in session.identityLinks`, c.ID, c.Person))
		}
	}
	return problems
}
