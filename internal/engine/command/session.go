package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/engine/outage"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Feature returns the commands that every chat has. facts adds lines to /status.
func Feature(facts func(store.Reader, *turn.Request) ([]string, error), background Background) feature.Feature {
	return feature.Feature{Commands: []feature.Command{
		{Name: "start", Description: "say hello", Run: start},
		{Name: "new", Description: "start a new conversation, with a first message if you add one", Run: reset},
		{Name: "reset", Description: "the same as /new", Run: reset},
		{Name: "stop", Description: "stop what I am doing, also in the background, and drop what is waiting", Run: background.stop},
		{Name: "context", Description: "show what fills the model's window", Run: inTurn(turn.ShowContext{})},
		{Name: "compact", Description: "summarize older history; add what to dwell on", Run: inTurn(turn.Compact{})},
		{Name: "whoami", Description: "show your id and role", Run: whoami},
		{Name: "status", Description: "show this session", Run: func(tx *store.Tx, call feature.Call) (string, error) {
			lines, err := status(tx, call)
			if err != nil {
				return "", err
			}
			more, err := facts(tx.Reader, call.Request)
			return strings.Join(append(lines, more...), "\n"), err
		}},
	}}
}

func inTurn(work turn.Work) func(*store.Tx, feature.Call) (string, error) {
	return func(tx *store.Tx, call feature.Call) (string, error) { return "", call.Ask(tx, call.Args, work) }
}

func start(*store.Tx, feature.Call) (string, error) {
	return "Hello. Write to me as you would to a person, or send /help for the commands.", nil
}

func whoami(_ *store.Tx, call feature.Call) (string, error) {
	return fmt.Sprintf("You are `%s`, in the role %s.", call.User(), call.Role), nil
}

// reset also ends a wait for the model's service, or the new conversation would open with
// the answer to the old one.
func reset(tx *store.Tx, call feature.Call) (string, error) {
	reply := "Started a new conversation."
	open, err := tx.OpenWork(call.Session)
	if err == nil && outage.Delayed(open) {
		reply += " I have dropped what was waiting for the model."
		_, err = tx.Stop(call.Session, call.User())
	}
	if err = errors.Join(err, tx.Reset(call.Session)); err != nil || call.Args == "" {
		return reply, err
	}
	return "", call.Ask(tx, call.Args, nil)
}

func status(tx *store.Tx, call feature.Call) ([]string, error) {
	open, err := tx.OpenWork(call.Session)
	if err != nil {
		return nil, err
	}
	state := "idle"
	if len(open) > 0 {
		state = fmt.Sprintf("%s, %d more waiting", open[0].Status, len(open)-1)
	}
	messages := 0
	conversation, err := tx.CurrentConversation(call.Session)
	if err == nil {
		messages, err = tx.CountEntries(conversation.ID)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	return []string{
		fmt.Sprintf("Session: `%s`", call.Session),
		"State: " + state,
		fmt.Sprintf("Messages: %d", messages),
		fmt.Sprintf("Your role: %s", call.Role),
	}, nil
}
