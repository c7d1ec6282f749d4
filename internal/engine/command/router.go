// Package command answers messages that start with a slash, at once and without a
// model.
package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Command is something that a sender can ask for by name.
type Command struct {
	Name        string
	Description string
	OwnerOnly   bool
	// Run returns the reply. It runs in the transaction that records the message and
	// queues that reply, so it takes effect exactly once. A [turn.Explainer] undoes
	// its writes and becomes the reply.
	Run func(tx *store.Tx, call Call) (string, error)
}

// A Call is one use of a command.
type Call struct {
	*turn.Request
	// Args is the text after the command's name.
	Args string
}

// maxAsked bounds the queue that commands can build, as they pass no other cap.
const maxAsked = 50

// Ask turns the command into a message or other work for the session's lane, whose
// answer takes the place of the command's reply.
func (c Call) Ask(tx *store.Tx, text string, work turn.Work) error {
	if open, err := tx.OpenWork(c.Session); err != nil || len(open) > maxAsked {
		return cmp.Or[error](err, turn.Notice("Too much is waiting in this session. Try again later, or send /stop."))
	}
	req := *c.Request
	req.Text, req.Work = text, work
	return tx.Enqueue(&req)
}

// A Router knows the commands.
type Router struct {
	// Fallback, if set, is asked about a name that no command has, and may return nil.
	Fallback func(req *turn.Request, name string) func(*store.Tx, Call) (string, error)
	// Before, if set, runs ahead of each command and outside its transaction.
	Before func(*turn.Request)

	db       *store.DB
	commands []Command
}

// NewRouter returns a router of the commands and of /help, which lists them.
func NewRouter(db *store.DB, commands ...Command) *Router {
	r := &Router{db: db, commands: slices.Clone(commands)}
	r.commands = append(r.commands, Command{Name: "help", Description: "list the commands", Run: r.help})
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
	call := Call{Request: req, Args: text[len(match[0]):]}
	err := r.commit(call, turn.Done, r.find(strings.ToLower(match[1]), req))
	if refusal, ok := errors.AsType[turn.Explainer](err); ok {
		err = r.commit(call, turn.Failed, func(*store.Tx, Call) (string, error) { return refusal.Explain(), nil })
	}
	return true, err
}

// OwnerCommand returns the name of the owner's command that text is, or "".
func (r *Router) OwnerCommand(text string) string {
	match := syntax().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil || !slices.ContainsFunc(r.commands, func(c Command) bool { return c.OwnerOnly && strings.EqualFold(c.Name, match[1]) }) {
		return ""
	}
	return strings.ToLower(match[1])
}

// Available returns the commands that a role has.
func (r *Router) Available(role turn.Role) []Command {
	return slices.DeleteFunc(slices.Clone(r.commands), func(c Command) bool { return c.OwnerOnly && role != turn.Owner })
}

func (r *Router) commit(call Call, status turn.Status, run func(*store.Tx, Call) (string, error)) error {
	return r.db.Update(func(tx *store.Tx) error {
		if seen, err := tx.Seen(call.Run()); seen || err != nil {
			return err
		}
		reply, err := run(tx, call)
		if err != nil {
			return err
		}
		if asked, err := tx.Seen(call.Run()); asked || err != nil {
			return err
		}
		return tx.Answer(call.Request, status, reply)
	})
}

func (r *Router) find(name string, req *turn.Request) func(*store.Tx, Call) (string, error) {
	var names []string
	for _, c := range r.Available(req.Role) {
		if c.Name == name {
			return c.Run
		}
		names = append(names, "/"+c.Name)
	}
	refusal := fmt.Sprintf("There is no command /%s; %s", name, suggest.Choice("/"+name, names))
	if slices.ContainsFunc(r.commands, func(c Command) bool { return c.Name == name }) {
		refusal = "Only the owner can use /" + name + "."
	} else if r.Fallback != nil {
		if run := r.Fallback(req, name); run != nil {
			return run
		}
	}
	return func(*store.Tx, Call) (string, error) { return "", turn.Notice(refusal) }
}

func (r *Router) help(_ *store.Tx, call Call) (string, error) {
	var lines []string
	for _, c := range r.Available(call.Role) {
		lines = append(lines, "/"+c.Name+": "+c.Description)
	}
	return strings.Join(lines, "\n"), nil
}
