package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/rpc"
)

// ownCommands are those that only the terminal has.
var ownCommands = []string{"/attach", "/diff", "/exit", "/open", "/resume"}

const ownHelp = `
In this terminal:
/attach PATH: send a file with your next message; so does @PATH
/open [N]: open a file of a reply
/diff: show the last changes at length
/resume [WORDS]: go on with an earlier conversation
/exit: leave
`

// ownCommand runs a message if it is one of the terminal's commands.
func (c *terminalChat) ownCommand(ctx context.Context, client *rpc.Client, message string) (was bool, err error) {
	name, args, _ := strings.Cut(message, " ")
	args = strings.TrimSpace(args)
	switch strings.ToLower(name) {
	case "/attach":
		return true, c.attach(args)
	case "/open":
		return true, c.open(args)
	case "/diff":
		return true, c.showChanges()
	case "/resume":
		return true, c.resumeOne(ctx, client, args)
	}
	return false, nil
}

func (c *terminalChat) showChanges() error {
	if len(c.shown.changes) == 0 {
		return errors.New("no edit has been shown in this chat yet")
	}
	for _, e := range c.shown.changes {
		whole := *e.Detail
		whole.Subject = ""
		paint(c.stderr, drawDiff(&whole, len(whole.Diff), widthOf(c.stderr)))
	}
	return nil
}

// keep notes what a turn has brought, and lists its files under the numbers that /open takes.
func (c *terminalChat) keep(brought shown) {
	if brought.changes != nil {
		c.shown.changes = brought.changes
	}
	for _, path := range brought.files {
		c.shown.files = append(c.shown.files, path)
		fmt.Fprint(c.stdout, fileLine(path, inColour(c.stdout)))
		paint(c.stdout, styled(dim, fmt.Sprintf("  /open %d", len(c.shown.files)))+"\n")
	}
}
