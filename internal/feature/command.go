package feature

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// HelpCommand lists the other commands. The router has it itself.
const HelpCommand = "help"

// A Command is something that a sender can ask for by name.
type Command struct {
	Name        string
	Description string
	OwnerOnly   bool
	// Hidden keeps a command that only buttons send out of /help and the menus.
	Hidden bool
	// AlsoOthers lets anyone run a command that is listed for owners only. It then checks for itself.
	AlsoOthers bool
	// Run returns the reply. It runs in the transaction that records the message and
	// queues that reply, so it takes effect exactly once. A [turn.Explainer] undoes
	// its writes and becomes the reply.
	Run func(tx *store.Tx, call Call) (string, error)
	// RunInTurn takes the place of Run for code that cannot be part of a transaction. It gets
	// a turn in its session, which it finds in the context, with no model and no history.
	// It runs at most once.
	RunInTurn func(ctx context.Context, args string) (string, error)
}

// A CommandSource returns the command that a sender has under a name, or nil.
type CommandSource func(req *turn.Request, name string) *Command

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

// CheckCommand refuses a name that one of the commands has.
func CheckCommand(name string, commands []Command) error {
	if name == HelpCommand || slices.ContainsFunc(commands, func(c Command) bool { return c.Name == name }) {
		return fmt.Errorf("there is already a command /%s; give yours another name", name)
	}
	return nil
}
