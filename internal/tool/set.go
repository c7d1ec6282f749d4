package tool

import (
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/turn"
)

// A Set is tools with their schemas prepared. It never changes.
type Set struct {
	tools  []*Prepared
	byName map[string]*Prepared
	// shortcuts are those of all the tools, by name.
	shortcuts map[string]*Form
}

// NewSet prepares tools, which are offered in the order given.
func NewSet(tools ...*Tool) (*Set, error) {
	s := &Set{byName: map[string]*Prepared{}, shortcuts: map[string]*Form{}}
	for _, t := range tools {
		r, err := Prepare(t)
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", t.Name, err)
		}
		if s.byName[Canonical(t.Name)] != nil {
			return nil, fmt.Errorf("two tools are named %s", t.Name)
		}
		s.byName[Canonical(t.Name)], s.tools = r, append(s.tools, r)
		for _, short := range r.Forms {
			s.shortcuts[short.Name] = short
		}
	}
	return s, nil
}

// A Source has tools that come and go while the gateway runs. It returns those that
// exist for a turn, or nil, and is asked several times a turn.
type Source func(*turn.Turn) *Set

// Tools returns the set's tools, which the caller must not change. A nil set has none.
func (s *Set) Tools() []*Prepared {
	if s == nil {
		return nil
	}
	return slices.Clip(s.tools)
}

// Find returns the tool with a name, or nil.
func (s *Set) Find(name string) *Prepared {
	if s == nil {
		return nil
	}
	return s.byName[Canonical(name)]
}

// Shortcut returns the shortcut with a name, or nil.
func (s *Set) Shortcut(name string) *Form { return s.shortcuts[name] }
