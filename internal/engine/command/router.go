// Package command answers messages that start with a slash, at once and without a
// model.
package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Router knows the commands.
type Router struct {
	// Before, if set, runs ahead of each command and outside its transaction.
	Before func(*turn.Request)

	db       *store.DB
	commands []feature.Command
	sources  []feature.CommandSource
}

// NewRouter returns a router of the features' commands and of /help, which lists them.
func NewRouter(db *store.DB, features *feature.Set) *Router {
	r := &Router{db: db, commands: features.Commands()}
	r.sources = feature.Collect(features, func(f *feature.Feature) feature.CommandSource { return f.CommandSource })
	r.commands = append(r.commands, feature.Command{Name: feature.HelpCommand, Description: "list the commands", Run: r.help})
	return r
}

// A path such as /etc/hosts is not a command.
var syntax = lazy.Regexp(`^/([a-zA-Z][\w-]{0,31})(?:\s+|$)`)

// Is reports whether a text has the form of a command.
func Is(text string) bool { return syntax().MatchString(strings.TrimSpace(text)) }

// Route answers req if it is a command, and reports whether it was.
func (r *Router) Route(req *turn.Request) (bool, error) {
	text := strings.TrimSpace(req.Text)
	match := syntax().FindStringSubmatch(text)
	if match == nil || req.Origin != turn.FromUser {
		return false, nil
	}
	if r.Before != nil {
		r.Before(req)
	}
	call := feature.Call{Request: req, Args: text[len(match[0]):]}
	err := r.commit(call, turn.Done, r.find(strings.ToLower(match[1]), req))
	if refusal, ok := errors.AsType[turn.Explainer](err); ok {
		err = r.commit(call, turn.Failed, func(*store.Tx, feature.Call) (string, error) { return refusal.Explain(), nil })
	}
	return true, err
}

// OwnerCommand returns the name of the owner's command that text is, or "".
func (r *Router) OwnerCommand(text string) string {
	match := syntax().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil || !slices.ContainsFunc(r.commands, func(c feature.Command) bool { return c.OwnerOnly && strings.EqualFold(c.Name, match[1]) }) {
		return ""
	}
	return strings.ToLower(match[1])
}

// Available returns the commands that a role has.
func (r *Router) Available(role turn.Role) []feature.Command {
	return slices.DeleteFunc(slices.Clone(r.commands), func(c feature.Command) bool { return c.Hidden || c.OwnerOnly && role != turn.Owner })
}

func (r *Router) commit(call feature.Call, status turn.Status, run func(*store.Tx, feature.Call) (string, error)) error {
	return r.db.Update(func(tx *store.Tx) error {
		if seen, err := tx.Seen(call.Run()); seen || err != nil {
			return err
		}
		reply, err := run(tx, call)
		if err != nil {
			return err
		}
		if call.Notice != "" && call.Delivers() {
			if err := tx.QueueDelivery(call.Run(), call.Address, chat.Reply{Text: call.Notice}); err != nil {
				return err
			}
		} else if call.Notice != "" {
			reply = call.Notice + "\n\n" + reply
		}
		if asked, err := tx.Seen(call.Run()); asked || err != nil {
			return err
		}
		return tx.Answer(call.Request, status, reply)
	})
}

func (r *Router) find(name string, req *turn.Request) func(*store.Tx, feature.Call) (string, error) {
	var names []string
	for _, c := range r.commands {
		listed := !c.OwnerOnly || req.Role == turn.Owner
		if c.Name == name && (listed || c.AlsoOthers) {
			return runner(c)
		} else if listed && !c.Hidden {
			names = append(names, "/"+c.Name)
		}
	}
	refusal := fmt.Sprintf("There is no command /%s; %s", name, suggest.Choice("/"+name, names))
	if slices.ContainsFunc(r.commands, func(c feature.Command) bool { return c.Name == name }) {
		refusal = "Only the owner can use /" + name + "."
	} else {
		for _, source := range r.sources {
			if c := source(req, name); c != nil {
				return runner(*c)
			}
		}
	}
	return func(*store.Tx, feature.Call) (string, error) { return "", turn.Notice(refusal) }
}

func (r *Router) help(_ *store.Tx, call feature.Call) (string, error) {
	var lines []string
	for _, c := range r.Available(call.Role) {
		lines = append(lines, "/"+c.Name+": "+c.Description)
	}
	return strings.Join(lines, "\n"), nil
}

// runner returns the part of a command that runs in its transaction.
func runner(c feature.Command) func(*store.Tx, feature.Call) (string, error) {
	if c.RunInTurn == nil {
		return c.Run
	}
	return inTurn(turn.Command{Name: c.Name})
}

// RunInTurn answers the turn that a command has asked for.
func (r *Router) RunInTurn(ctx context.Context, t *turn.Turn, name string) (turn.Outcome, error) {
	i := slices.IndexFunc(r.commands, func(c feature.Command) bool { return c.Name == name && c.RunInTurn != nil })
	switch {
	case i < 0:
		return turn.Outcome{}, turn.Notice("/" + name + " was removed before it could run.")
	case t.Resumed():
		return turn.Outcome{}, turn.Notice("/" + name + " was interrupted by a restart, and may or may not have taken effect.")
	}
	text, err := r.commands[i].RunInTurn(ctx, t.Text)
	return turn.Outcome{Text: text}, err
}
