package skill

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// StatusMethod lists an agent's skills, usable or not.
var StatusMethod = rpc.Method[rpc.AgentRef, Report]{Name: "skills.status", Scope: rpc.Read, ReadsFiles: true, Summary: "List an agent's skills, usable or not"}

// A Report has the keys of OpenClaw's.
type Report struct {
	Workspace  string   `json:"workspaceDir"`
	ManagedDir string   `json:"managedSkillsDir"`
	Skills     []Status `json:"skills"`
}

func (s *Skills) status(_ context.Context, _ rpc.Caller, p rpc.AgentRef) (Report, error) {
	library := s.byAgent[cmp.Or(p.Agent, s.defaultAgent)]
	if library == nil {
		return Report{}, turn.Notice(fmt.Sprintf("There is no agent %q; %s", p.Agent, suggest.Choice(p.Agent, slices.Sorted(maps.Keys(s.byAgent)))))
	}
	return Report{Workspace: library.Workspace, ManagedDir: ManagedDir(library.Home), Skills: library.List()}, nil
}
