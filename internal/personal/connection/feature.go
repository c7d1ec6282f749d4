package connection

import (
	"context"
	"errors"
	"slices"

	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Feature returns the connections' problems, and the offer of a briefing. A new config may bring
// a new password, so try logs in to each connection that has been refused.
func (s *Set) Feature(try func(context.Context, *Connection) (string, error)) feature.Feature {
	if len(s.all) == 0 {
		return feature.Feature{}
	}
	var refused []*Connection
	start := func() error {
		refused = slices.DeleteFunc(slices.Clone(s.all), func(c *Connection) bool { return c.Problem() == "" })
		return nil
	}
	return feature.Feature{Problems: s.problems, Start: start, Serve: func(ctx context.Context) {
		if err := s.env.DB.Update(s.offerBriefing); err != nil {
			s.env.Log.Warn("cannot offer the briefing", "error", err)
		}
		for _, c := range refused {
			_, _ = try(ctx, c) // The login reports its own outcome.
		}
	}}
}

// offered lists the people who have been offered the briefing.
const offered store.State[[]string] = "offered a briefing"

const (
	offer = "Your account is connected. Would you like a briefing each morning, with the day's events, the mail that matters and what is due? Tell me at what time."
	// whyOffered goes into the conversation, so that the model knows what a plain "yes, at seven" is about.
	whyOffered = "The user has connected their mail or calendar. If they want the briefing, read skill:morning-briefing and schedule it."
)

// offerBriefing writes once to each person who has mail or a calendar, as soon as they have a chat.
func (s *Set) offerBriefing(tx *store.Tx) error {
	people, err := offered.GetOrReset(tx.Reader)
	for _, c := range s.all {
		if err != nil || c.Kind == CardDAV || slices.Contains(people, c.Person) {
			continue
		}
		var place turn.Authority
		if place, err = s.placeOf(tx.Reader, c); err == nil && place.HasChat() {
			people = append(people, c.Person)
			err = errors.Join(offered.Set(tx, people), outbox.Tell(tx, outbox.Telling{Run: turn.RunID("briefing-" + c.Person), To: place, Why: whyOffered, Text: offer}))
		}
	}
	return err
}
