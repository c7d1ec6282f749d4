package gate

import (
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A Set is tools with their schemas prepared. It never changes.
type Set struct {
	tools  []*registered
	byName map[string]*registered
	// shortcuts are those of all the tools, by name.
	shortcuts map[string]*shortcut
}

// NewSet prepares tools, which are offered in the order given.
func NewSet(tools ...*tool.Tool) (*Set, error) {
	s := &Set{byName: map[string]*registered{}, shortcuts: map[string]*shortcut{}}
	for _, t := range tools {
		r, err := register(t)
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", t.Name, err)
		}
		if s.byName[tool.Canonical(t.Name)] != nil {
			return nil, fmt.Errorf("two tools are named %s", t.Name)
		}
		s.byName[tool.Canonical(t.Name)], s.tools = r, append(s.tools, r)
		for _, short := range r.shortcuts {
			s.shortcuts[short.Name] = short
		}
	}
	return s, nil
}

// A Source has tools that come and go while the gateway runs. It returns those that
// exist for a turn, or nil, and is asked several times a turn.
type Source func(*turn.Turn) *Set

// all returns the tools that exist for a turn, whether or not it may use them. Of
// two with one name, the earlier counts.
func (g *Gate) all(t *turn.Turn) []*registered {
	tools := slices.Clip(g.fixed.tools)
	for _, source := range g.Sources {
		if set := source(t); set != nil {
			for _, r := range set.tools {
				if !slices.ContainsFunc(tools, func(other *registered) bool { return tool.Canonical(other.Name) == tool.Canonical(r.Name) }) {
					tools = append(tools, r)
				}
			}
		}
	}
	return tools
}

func (g *Gate) find(t *turn.Turn, name string) *registered {
	name = tool.Canonical(name)
	if name == lookupName {
		return g.lookup
	}
	if r := g.fixed.byName[name]; r != nil {
		return r
	}
	for _, source := range g.Sources {
		if set := source(t); set != nil && set.byName[name] != nil {
			return set.byName[name]
		}
	}
	return nil
}

// Names lists the tools that exist for a turn, whether or not it may use them.
func (g *Gate) Names(t *turn.Turn) (names []string) {
	for _, r := range g.all(t) {
		names = append(names, r.Name)
	}
	return names
}

// Allowed returns the tools that a turn may call.
func (g *Gate) Allowed(t *turn.Turn) (tools []*tool.Tool) {
	for _, r := range g.usable(t) {
		tools = append(tools, r.Tool)
	}
	return tools
}
