package gate

import (
	"slices"

	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// all returns the tools that exist for a turn, whether or not it may use them. Of
// two with one name, the earlier counts.
func (g *Gate) all(t *turn.Turn) []*tool.Prepared {
	tools := g.fixed.Tools()
	for _, source := range g.Sources {
		for _, r := range source(t).Tools() {
			if !slices.ContainsFunc(tools, func(other *tool.Prepared) bool { return tool.Canonical(other.Name) == tool.Canonical(r.Name) }) {
				tools = append(tools, r)
			}
		}
	}
	return tools
}

func (g *Gate) find(t *turn.Turn, name string) *tool.Prepared {
	name = tool.Canonical(name)
	if name == lookupName {
		return g.lookup
	}
	if r := g.fixed.Find(name); r != nil {
		return r
	}
	for _, source := range g.Sources {
		if r := source(t).Find(name); r != nil {
			return r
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

// Installed lists every name that policy could mean, apart from tools that come and go.
func (g *Gate) Installed() []string {
	names := []string{lookupName, relayName, relayAlias}
	for _, r := range g.fixed.Tools() {
		names = append(names, r.Name)
		for _, form := range r.Forms {
			names = append(names, form.PolicyName())
		}
	}
	return names
}
