package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Nodes runs commands on the owner's other machines.
type Nodes interface {
	Needs(*turn.Turn, NodeCommand) ([]tool.Need, error)
	Run(context.Context, *turn.Turn, NodeCommand) (string, error)
}

// A NodeCommand is a command for a node, which need not be named if there is a default.
type NodeCommand struct {
	Node, Command, Workdir string
	Env                    map[string]string
	// Timeout is in seconds.
	Timeout  float64
	Elevated bool
}

// forNode returns the command that a call has for a node, or nil if it runs here.
func (s *shell) forNode(t *turn.Turn, args execArgs) (*NodeCommand, error) {
	host := strings.ToLower(strings.TrimSpace(args.Host))
	here := host == "gateway" || host == "sandbox"
	switch named := strings.TrimSpace(args.Node) != ""; {
	case here && named:
		return nil, fmt.Errorf("host %q and a node are two places; give one of them", host)
	case here, !named && host != "node" && (!s.PreferNode || t.Role != turn.Owner):
		return nil, nil
	case args.Background || args.PTY:
		return nil, errors.New("a command on a node has no terminal and cannot go on in the background; leave those out, and give it a timeout")
	case len(args.Command) > maxCommandBytes:
		return nil, fmt.Errorf("the command is longer than %d KiB; run it in parts", maxCommandBytes>>10)
	}
	return &NodeCommand{args.Node, args.Command, args.Workdir, args.Env, args.Timeout, args.Elevated}, nil
}
