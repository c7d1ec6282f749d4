package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// defaultTimeout is for all but commands. It leaves time for a large file, or a prompt on a phone.
const defaultTimeout = 2 * time.Minute

// asking says when the owner is asked about a call.
type asking int

const (
	always asking = iota
	afterOutsideText
	never
)

// A plan is one call, as both its needs and its run see it.
type plan struct {
	machine.Call
	node machine.Node
	// action completes "May I …". grant, if set, lets the answer be kept for this node.
	action, grant string
	asks          asking
	// lasting is what an undo says that it cannot take back, if the call may change anything.
	lasting string
	// present makes the result of a payload. ownWords says that it has none of the node's.
	present  func(ctx context.Context, payload []byte) (string, error)
	ownWords bool
}

// newPlan starts the plan of a command that the node can be asked for now, so that nobody is asked in vain.
func (s *Tools) newPlan(t *turn.Turn, name, command string, seconds float64) (*plan, error) {
	if !forOwner(t) {
		return nil, errors.New("only an owner's own turn may act on a node")
	}
	n, err := s.choose(name, command)
	if err != nil {
		return nil, err
	}
	p := &plan{node: n, Call: machine.Call{Command: command, Params: struct{}{}, Timeout: defaultTimeout}}
	if seconds > 0 {
		p.Timeout = time.Duration(min(seconds, 86_400) * float64(time.Second))
	}
	return p, s.registry.Check(n, command)
}

// choose returns the node with a name, or else the only one that has a command. Whether one is
// connected has no say, so that a call never goes to another machine because the usual one sleeps.
func (s *Tools) choose(name, command string) (machine.Node, error) {
	if strings.TrimSpace(name) != "" {
		return s.registry.Find(name)
	}
	nodes, err := s.registry.Nodes()
	able := slices.DeleteFunc(slices.Clone(nodes), func(n machine.Node) bool {
		return !slices.Contains(n.Commands, command) && n.Withheld[command] == ""
	})
	switch {
	case err != nil:
		return machine.Node{}, err
	case len(nodes) == 0:
		return machine.Node{}, s.registry.WhyNone()
	case len(able) == 1:
		return able[0], nil
	case len(nodes) == 1:
		return nodes[0], nil
	}
	return machine.Node{}, fmt.Errorf("say which node: %s", machine.Names(nodes))
}

func (p *plan) where() string { return "the node " + p.node.Name }

func (p *plan) needs(t *turn.Turn) []tool.Need {
	if p == nil {
		return nil
	}
	// The scope ties an answer to the machine, whatever it is named by then.
	need := tool.Need{Action: p.action, Scope: p.node.ID}
	switch {
	case t.InGroup():
		need.Action = "in a group, whose members may see the result, " + need.Action
	case p.asks == never:
		return nil
	case p.asks == always:
		need.Private = true
	default:
		need.AfterUntrusted = true
		if p.grant != "" {
			need.Grant = fmt.Sprintf("node:%.16s:%s", p.node.ID, p.grant)
		}
	}
	return []tool.Need{need}
}

func (s *Tools) carryOut(ctx context.Context, t *turn.Turn, p *plan) (string, error) {
	// The node may have connected again with another policy since the gate judged the call.
	for _, need := range p.needs(t) {
		if !slices.Contains(tool.Met(ctx), need) {
			return "", fmt.Errorf("%s has just changed what it offers, so nothing was done; make the call again", p.where())
		}
	}
	if p.lasting != "" {
		p.Sending = func() error { return s.undo.Lasting(t, p.lasting+" on "+p.where()) }
	}
	payload, err := s.invoke(ctx, t, p)
	if err != nil {
		return "", err
	}
	return p.present(ctx, payload)
}

// invoke marks the turn before anything of the node's is shown or saved.
func (s *Tools) invoke(ctx context.Context, t *turn.Turn, p *plan) (codec.Raw, error) {
	p.Key = fmt.Sprintf("%s/%s/%s", t.Claim.Run, gate.FrameOf(ctx).Key, p.Command)
	payload, err := s.registry.Invoke(ctx, p.node, p.Call)
	refusal, refused := errors.AsType[*wire.Error](err)
	if refused || err == nil && !p.ownWords {
		t.Outside.Add("what " + p.where() + " returned")
	}
	if refused {
		return nil, p.failure(refusal.Message)
	}
	return payload, err
}

func (p *plan) failure(words string) error {
	return fmt.Errorf("%s says: %s", p.where(), textfile.Excerpt(words, 2000))
}

func (p *plan) decode(payload []byte, into any) error {
	if err := codec.Unmarshal(payload, into); err != nil {
		return fmt.Errorf("%s has answered %s in a form that cannot be read: %s", p.where(), p.Command, textfile.Excerpt(err.Error(), 200))
	}
	return nil
}
