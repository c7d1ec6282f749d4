package gate

import (
	"errors"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A shortcut is a registered [tool.Shortcut]. What it embeds describes and parses a call,
// and cannot be run.
type shortcut struct {
	*registered
	of      *registered
	offered func(*turn.Turn) bool
	expand  func(codec.Raw) (codec.Raw, error)
}

func (s *shortcut) policyName() string { return s.of.Name + tool.ShortcutSeparator + s.Name }

// offers reports whether a turn is told of a shortcut. A tool of the same name, such as a
// plugin's, takes its place.
func (g *Gate) offers(t *turn.Turn, s *shortcut) bool {
	return (s.offered == nil || s.offered(t)) && g.filter(t, s.policyName()) == nil && g.find(t, s.Name) == nil
}

// described returns the tool or the shortcut that a model knows by a name, or nil.
func (g *Gate) described(t *turn.Turn, name string) *registered {
	if r := g.find(t, name); r != nil {
		return r
	}
	if s := g.fixed.shortcuts[name]; s != nil {
		return s.registered
	}
	return nil
}

// expandShortcut replaces the call of a shortcut with the call that it stands for.
func (p *passage) expandShortcut() error {
	s := p.fixed.shortcuts[tool.Canonical(p.call.Name)]
	// A script's tools are narrowed by their names, which a shortcut would get around.
	if s == nil || p.caller != nil || s.offered != nil && !s.offered(p.turn) {
		return p.unavailable(errors.New("there is no such tool"))
	}
	if removal := p.filter(p.turn, s.policyName()); removal != nil {
		return p.unavailable(removal)
	}
	args, err := s.parse(p.call)
	if err != nil {
		return err
	}
	if args, err = s.expand(args); err != nil {
		return s.invalid(err.Error())
	}
	p.tool, p.call.Name, p.call.Args = s.of, s.of.Name, string(args)
	return nil
}
