package gateway

import (
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/rpc"
)

// SkillsStatus lists an agent's skills, usable or not.
var SkillsStatus = rpc.Method[SkillsQuery, SkillsReport]{Name: "skills.status", Scope: rpc.Read, Summary: "List an agent's skills, usable or not"}

// A SkillsQuery names an agent, if not the default one.
type SkillsQuery struct {
	Agent string `json:"agentId,omitzero"`
}

// A SkillsReport has the keys of OpenClaw's.
type SkillsReport struct {
	Workspace  string         `json:"workspaceDir"`
	ManagedDir string         `json:"managedSkillsDir"`
	Skills     []skill.Status `json:"skills"`
}
