// Package calendar is the tool `calendar`, for a person's own CalDAV calendars and feeds, and
// the watcher that warns them of meetings.
package calendar

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/personal/calendar/ics"
	"github.com/chela-agent/chela/internal/personal/connection"
	"github.com/chela-agent/chela/internal/personal/dav"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

type service struct {
	env       *feature.Env
	set       *connection.Set
	writer    *dav.Writer
	scheduler *schedule.Scheduler
	// wake tells the watcher of a changed job, and written of a changed event.
	wake, written chan struct{}

	mu sync.Mutex
	// places has the address of each id that was shown, which spares a search.
	places map[string]string
	// feeds has the last answer of each small feed, by connection.
	feeds map[string]dav.Answer
}

const hint = "The user's own calendar and to-dos: look up the tool `calendar` to list, add or change events, find free time, or warn before meetings."

// Feature returns the tool and the watcher.
func Feature(env *feature.Env, set *connection.Set, writer *dav.Writer, scheduler *schedule.Scheduler) (feature.Feature, error) {
	s := &service{
		env: env, set: set, writer: writer, scheduler: scheduler, wake: make(chan struct{}, 1), written: make(chan struct{}, 1),
		places: map[string]string{}, feeds: map[string]dav.Answer{},
	}
	writer.Revive = revive
	f, err := set.Offer(s.tool, hint, connection.CalDAV, connection.ICS)
	f.Methods = func(table rpc.Table) { NextMethod.Serve(table, s.next) }
	if f.Prompt != nil {
		f.Serve = s.keepWatching
		f.Listeners = []store.Listener{store.JobEvents.On(func(store.JobEvent) { signal(s.wake) }), store.Rescan.On(func(struct{}) { signal(s.wake) })}
	}
	return f, err
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// revive numbers an earlier version of an item after the latest.
func revive(c *connection.Connection, earlier, latest string) string {
	reader := &ics.Reader{Zone: time.UTC}
	old, errOld := reader.Read([]byte(earlier))
	now, errNow := reader.Read([]byte(latest))
	if errOld != nil || errNow != nil {
		return earlier
	}
	// A number that the change has left alone is another's, or else the item was removed.
	old.Guest = old.Version() == now.Version() && slices.ContainsFunc(old.Series, func(s *ics.Series) bool {
		organizer, box := s.Parts()[0].Get("ORGANIZER"), c.Mailbox()
		return organizer != "" && (box == nil || !strings.EqualFold(ics.Address(organizer), box.Address))
	})
	old.Outdate(now)
	return old.String()
}

// Try logs in to a caldav or ics connection, and says what it has found.
func Try(ctx context.Context, c *connection.Connection) (found string, err error) {
	client := &dav.Client{Connection: c}
	if c.Kind == connection.ICS {
		answer, err := client.Do(ctx, http.MethodGet, c.URL, nil, "")
		if err != nil {
			return "", err
		}
		file, err := (&ics.Reader{Zone: time.UTC}).Read(answer.Body)
		if err != nil {
			return "", fmt.Errorf("%w; give the address that ends in .ics, and not that of the calendar's page", err)
		}
		return "a feed with " + count(len(file.Series), "event"), nil
	}
	all, err := client.Collections(ctx)
	if err != nil {
		return "", err
	}
	return dav.Found(slices.DeleteFunc(all, func(c *dav.Collection) bool { return !c.Takes(ics.Event) && !c.Takes(ics.Todo) }), "calendar")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
