package calendar

import (
	"context"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/rpc"
)

// NextMethod asks the calendars' servers each time that it is called.
var NextMethod = rpc.Method[rpc.None, Agenda]{Name: "calendar.next", Scope: rpc.Read, AnyPerson: true, Summary: "List the caller's own events of the next seven days"}

// An Agenda is what comes next for a person.
type Agenda struct {
	Connected bool       `json:"connected"`
	Events    []Upcoming `json:"events"`
	// More counts the events that are left out, and Missing tells of what could not be read.
	More    int      `json:"more"`
	Missing []string `json:"missing"`
}

// Upcoming is an event that is not over.
type Upcoming struct {
	Title   string `json:"title"`
	Place   string `json:"place,omitzero"`
	StartMs int64  `json:"startMs"`
	EndMs   int64  `json:"endMs"`
	AllDay  bool   `json:"allDay,omitzero"`
}

const (
	agendaDays, agendaEvents = 7, 20
	agendaWait               = 45 * time.Second
)

func (s *service) next(ctx context.Context, caller rpc.Caller, _ rpc.None) (a Agenda, err error) {
	by := caller.Authority("")
	if a.Connected = len(s.set.For(by, connection.CalDAV, connection.ICS)) > 0; !a.Connected {
		return a, nil
	}
	ctx, cancel := context.WithTimeout(ctx, agendaWait)
	defer cancel()
	v, err := s.open(ctx, by, "", nil)
	var all []event
	if now := time.Now(); err == nil {
		all, err = v.events(ctx, now, now.AddDate(0, 0, agendaDays))
	}
	if err != nil {
		a.Missing = []string{s.env.Secrets.Redact(err.Error())}
		return a, nil
	}
	all = slices.DeleteFunc(all, v.isOff)
	a.More = max(0, len(all)-agendaEvents)
	for _, e := range all[:len(all)-a.More] {
		place := textfile.Excerpt(e.fields().Text("LOCATION"), 150)
		a.Events = append(a.Events, Upcoming{v.title(e.entry, e.fields()), place, e.at.Start.UnixMilli(), e.at.End.UnixMilli(), e.at.AllDay})
	}
	for _, line := range v.missing() {
		a.Missing = append(a.Missing, s.env.Secrets.Redact(line))
	}
	return a, nil
}
