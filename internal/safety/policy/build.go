package policy

import (
	"fmt"
	"maps"
	"slices"
)

type placedRules struct {
	Rules
	where string
}

// New returns the policy that the config describes. agents has the rules of each agent.
func New(global ToolPolicy, agents map[string]ToolPolicy, permissions Permissions, grants []Grant) (*Tools, error) {
	p := &Tools{Agents: map[string]Layer{}, Groups: map[string]map[string]Rules{}, Roles: BuiltinRoles()}
	p.Global = p.layer("tools", global)
	for _, id := range slices.Sorted(maps.Keys(agents)) {
		p.Agents[id] = p.layer("the tools of agent "+id, agents[id])
	}
	for name, r := range permissions.Roles {
		p.Roles[name] = Rights{
			Tools: r.Tools, Subagents: r.Subagents, Workflows: r.Workflows, Agents: r.Agents,
			Sessions: Reach(r.Sessions), Memory: Reach(r.Memory),
		}
	}
	for _, grant := range grants {
		if err := p.Roles.Check(grant.Role); err != nil {
			return nil, fmt.Errorf("the tool %s: %w", grant.Tool, err)
		}
		rights := p.Roles[grant.Role]
		rights.Tools = append(slices.Clip(rights.Tools), grant.Tool)
		p.Roles[grant.Role] = rights
	}
	if err := p.Roles.Check(permissions.DefaultRole); err != nil {
		return nil, fmt.Errorf("permissions.defaultRole: %w", err)
	}
	return p, nil
}

// AddGroup adds the rules of a group chat on a "channel:account".
func (p *Tools) AddGroup(account, id string, list ToolList) {
	if p.Groups[account] == nil {
		p.Groups[account] = map[string]Rules{}
	}
	p.Groups[account][id] = p.rules("group "+id, ToolRules{ToolList: list})
}

func (p *Tools) layer(where string, c ToolPolicy) Layer {
	layer := Layer{Rules: p.rules(where, c.ToolRules), ByProvider: map[string]Rules{}}
	for _, name := range slices.Sorted(maps.Keys(c.ByProvider)) {
		layer.ByProvider[name] = p.rules(where+" for "+name, c.ByProvider[name])
	}
	return layer
}

func (p *Tools) rules(where string, c ToolRules) Rules {
	rules := Rules{Profile: c.Profile, Allow: c.Allow, AlsoAllow: c.AlsoAllow, Deny: c.Deny}
	p.lists = append(p.lists, placedRules{rules, where})
	return rules
}

// Problems points out the slips that leave a tool switched on. installed names the tools that exist.
func (p *Tools) Problems(installed []string) (problems []string) {
	for _, list := range p.lists {
		if p.allowIgnored(list.Rules) {
			problems = append(problems, fmt.Sprintf(`the allow list of %s names no built-in tool and is ignored; check its spelling, or write deny: ["*"] to remove all`, list.where))
		}
		for _, problem := range Misspelt(list.Deny, installed) {
			problems = append(problems, "in the deny list of "+list.where+", "+problem)
		}
	}
	return problems
}
