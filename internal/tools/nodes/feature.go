// Package nodes is the tool that acts on the owner's other machines, and the part of exec that does.
package nodes

import (
	"sync"

	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/handover"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/turn"
)

const toolName = "nodes"

// Tools has what the calls need. It implements [shell.Nodes].
type Tools struct {
	registry *machine.Registry
	exec     shell.Config
	files    *handover.Handover
	undo     *undo.Keeper
}

// New returns the tools for the nodes of a registry.
func New(registry *machine.Registry, exec shell.Config, files *handover.Handover, changes *undo.Keeper) *Tools {
	return &Tools{registry, exec, files, changes}
}

// Feature returns the tool and its line of the prompt. Neither exists until a node is paired.
func (s *Tools) Feature() feature.Feature {
	set := sync.OnceValue(func() *tool.Set {
		set, _ := tool.NewSet(s.tool()) // One tool, whose schema comes from a type, is always taken.
		return set
	})
	return feature.Feature{
		ToolSources: []tool.Source{func(t *turn.Turn) *tool.Set {
			if len(s.paired(t)) == 0 {
				return nil
			}
			return set()
		}},
		Prompt: s.prompt,
	}
}

// forOwner reports whether a turn is an owner's own. A guest's session is read by another person.
func forOwner(t *turn.Turn) bool { return t.Role == turn.Owner && !t.Guest }

func (s *Tools) paired(t *turn.Turn) []machine.Node {
	if !forOwner(t) {
		return nil
	}
	nodes, err := s.registry.Nodes()
	if err != nil {
		s.registry.Env.Log.Error("cannot read the paired nodes", "error", err)
	}
	return nodes
}

// prompt leaves out who is connected, which would change it from turn to turn.
func (s *Tools) prompt(t *turn.Turn) string {
	nodes := s.paired(t)
	if len(nodes) == 0 || !t.MayUse(toolName) {
		return ""
	}
	line := "The user's other machines, for the nodes tool: " + machine.Names(nodes) + "."
	if s.exec.Host == "node" {
		line += ` exec runs on one, unless its host is "gateway".`
	}
	return line
}
