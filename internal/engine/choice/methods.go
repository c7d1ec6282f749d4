package choice

import (
	"context"
	"time"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// WaitingMethod lists the questions that a person has yet to answer, newest first.
var WaitingMethod = rpc.Method[rpc.None, []Waiting]{Name: "choices.waiting", Scope: rpc.Read, AnyPerson: true, Summary: "List the questions with buttons that wait for the caller"}

// Waiting is a question. Its buttons are in a chat of Channel, or else in a browser that shows Session.
type Waiting struct {
	ID      string          `json:"id"`
	Text    string          `json:"text"`
	Channel string          `json:"channel,omitzero"`
	Session turn.SessionKey `json:"session,omitzero"`
}

// Waits reports whether an open choice still needs someone's answer.
type Waits func(db store.Reader, by turn.Authority, c store.Choice) (bool, error)

// Await has the choices of a kind listed for as long as they wait. It may only be called while features are built.
func (s *Choices) Await(kind string, waits Waits) { s.awaited[kind] = waits }

// The newest mostOpen choices of the last listedFor are looked at.
const (
	listedFor = 7 * 24 * time.Hour
	mostOpen  = 200
)

func (s *Choices) waiting(_ context.Context, caller rpc.Caller, _ rpc.None) (list []Waiting, _ error) {
	db := s.db.Reader
	open, err := db.OpenChoices(caller.User(), time.Now().Add(-listedFor), mostOpen)
	if err != nil {
		return nil, err
	}
	for _, c := range open {
		check := s.awaited[c.Kind]
		if check == nil {
			continue
		}
		in, err := db.Conversation(c.Conversation)
		if err != nil {
			return nil, err
		}
		waits, err := check(db, caller.Authority(in.Session), c)
		switch {
		case err != nil:
			return nil, err
		case !waits:
		case c.To.Channel == turn.APIChannel:
			list = append(list, Waiting{ID: c.ID, Text: c.Text, Session: in.Session})
		default:
			list = append(list, Waiting{ID: c.ID, Text: c.Text, Channel: c.To.Channel})
		}
	}
	return list, nil
}
