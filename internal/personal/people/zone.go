package people

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/zones"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// askAgainAfter is how long a person is not told again that their zone is a guess.
	askAgainAfter = 20 * time.Hour
	// answerWithin is how long after the question a shared location is its answer.
	answerWithin = 15 * time.Minute
	// maxMovedShown is how many jobs a change of zone lists.
	maxMovedShown = 10

	howToSetZone = "Tell me your city, or send /timezone with it, or share your location."
)

func zoneAndTime(zone *time.Location) string {
	return fmt.Sprintf("%s, where it is %s", markdown.Literal(zones.Name(zone)), time.Now().In(zone).Format("Mon 15:04"))
}

func findZone(text string) (zones.Place, error) {
	place, err := zones.Find(text)
	if err != nil {
		return place, refuse("The time zone is unchanged: %v.", err)
	}
	return place, nil
}

func (s *service) zoneCommand(tx *store.Tx, call feature.Call) (string, error) {
	if call.Args != "" {
		place, err := findZone(call.Args)
		if err != nil {
			return "", err
		}
		return s.setZone(tx, &call.Authority, place)
	}
	p, err := tx.Profile(call.User())
	text := "Your time zone is %s. To change it, send /timezone with a city, or share your location."
	if s.env.GuessesZone(p, call.Role) {
		text = "I only guess that your time zone is %s. " + howToSetZone
	}
	return fmt.Sprintf(text, zoneAndTime(s.env.ZoneIn(p))), errors.Join(err, s.noteAsked(tx, call.User()))
}

func (s *service) noteAsked(tx *store.Tx, user string) error {
	return s.change(tx, user, func(p *store.Profile) { p.ZoneAskedMs = time.Now().UnixMilli() })
}

// setZone sets someone's zone, has their jobs follow it, and says what has changed.
func (s *service) setZone(tx *store.Tx, by *turn.Authority, place zones.Place) (string, error) {
	movers := s.Routes.UsersOf(by.User())
	forHome, err := s.setsHomeZone(tx.Reader, by)
	if err != nil {
		return "", err
	}
	if forHome {
		err = store.HomeZone.Set(tx, by.User())
		store.HomeZoneChanged.Announce(tx, struct{}{})
		if by.User() != turn.HostUser && s.env.ProfileOf(tx.Reader, turn.HostUser).Zone == "" {
			movers = append(movers, turn.HostUser)
		}
	}
	text := "Your time zone is now " + zoneAndTime(place.Zone) + "."
	if place.City != "" {
		text = fmt.Sprintf("Your time zone is now that of %s: %s.", place.City, zoneAndTime(place.Zone))
	}
	var moved []string
	for _, user := range movers {
		jobs, followErr := s.Jobs.FollowZone(tx, user, s.env.ZoneOf(tx.Reader, user), place.Zone)
		err = errors.Join(err, followErr)
		for _, job := range jobs {
			// What another has set for them may be a surprise, and a group is shown none.
			line := ""
			if job.User == user && !by.InGroup() {
				line = "\n- " + job.Summary()
			}
			moved = append(moved, line)
		}
	}
	if len(moved) > 0 {
		text += fmt.Sprintf("\n\nWhat is scheduled keeps its time of day there, so %d moved.", len(moved)) + chat.Join("", moved[:min(len(moved), maxMovedShown)]...)
	}
	return text, errors.Join(err, s.change(tx, by.User(), func(p *store.Profile) { p.Zone, p.ZoneAskedMs = place.Zone.String(), 0 }))
}

// setsHomeZone reports whether someone's zone is also that of the budget's day, of the heartbeat
// and of all who have set none.
func (s *service) setsHomeZone(db store.Reader, by *turn.Authority) (bool, error) {
	owner, err := store.HomeZone.GetOrReset(db)
	return !s.ZoneInConfig && by.Role == turn.Owner && (owner == "" || owner == by.User() || !s.Routes.IsOwner(db, owner)), err
}

// readPosition takes a shared location as the answer to the question of where someone is. At any
// other time it may be any place, so a zone with other clocks is only offered.
func (s *service) readPosition(m chat.Message, req *turn.Request) (taken bool, err error) {
	if m.Position == nil || m.Group || m.Forwarded || m.Edited {
		return false, nil
	}
	p := s.env.ProfileOf(s.env.DB.Reader, req.User())
	place, found := zones.At(m.Position.Latitude, m.Position.Longitude)
	if time.Since(time.UnixMilli(p.ZoneAskedMs)) < answerWithin {
		return true, s.answer(req, func(tx *store.Tx) (reply chat.Reply, err error) {
			if reply.Text = "I know no city near there. Send /timezone with a city, or a zone such as `Pacific/Auckland`."; found {
				reply.Text, err = s.setZone(tx, &req.Authority, place)
			}
			return reply, err
		})
	}
	if !found || !s.env.GuessesZone(p, req.Role) && zones.SameClocks(place.Zone, s.env.ZoneIn(p)) {
		return false, nil
	}
	offer := *req
	offer.Source += ":zone"
	return false, s.answer(&offer, func(*store.Tx) (chat.Reply, error) {
		command := "/timezone " + place.Zone.String()
		return chat.Reply{
			Text:    fmt.Sprintf("That place is in %s. If you are there, %s makes it your time zone.", zoneAndTime(place.Zone), markdown.Literal(command)),
			Buttons: []chat.Button{{Label: "Use this time zone", Command: command}},
		}, nil
	})
}

// timeOfDay matches one as it is written in most languages.
var timeOfDay = lazy.Regexp(`(?i)\b[012]?\d:[0-5]\d\b|\b[012]?\d ?(?:[ap]\.?m\b|o['’]clock|uhr\b|uur\b|h[0-5]\d\b|[点時시])`)

// tellGuess ends a reply that has a time of day with the zone that it is in, while that is a guess.
func (s *service) tellGuess(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		out, err := next(ctx, t)
		sure := t.Role == turn.Owner && !s.env.ZoneGuessed
		if err != nil || sure || t.Origin != turn.FromUser || !t.Delivers() || t.Schema != nil || !timeOfDay().MatchString(turn.Spoken(out.Text)) {
			return out, err
		}
		p := s.env.ProfileOf(s.env.DB.Reader, t.User())
		if !s.env.GuessesZone(p, t.Role) || time.Since(time.UnixMilli(p.ZoneAskedMs)) < askAgainAfter && !t.Resumed() {
			return out, nil
		}
		out.AppendNote(fmt.Sprintf("\nTimes are in %s, which is my guess. %s", markdown.Literal(zones.Name(s.env.Zone)), howToSetZone))
		if err := s.env.DB.Advance(t.Claim, func(tx *store.Tx) error { return s.noteAsked(tx, t.User()) }); err != nil {
			s.env.Log.Warn("cannot note that a person was asked for their time zone", "error", err)
		}
		return out, nil
	}
}
