package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Rules narrow the tools. Deny wins, and an empty Allow passes all.
type Rules struct {
	Profile string
	Allow   []string
	// AlsoAllow widens the profile and Allow.
	AlsoAllow []string
	Deny      []string
}

// A Layer is the rules of the whole gateway, or of one agent.
type Layer struct {
	Rules
	// ByProvider is by "provider/model" or "provider". The more exact one applies.
	ByProvider map[string]Rules
}

// Tools is the whole tool policy.
type Tools struct {
	Global Layer
	Agents map[string]Layer
	// Groups is by "channel:account", then by the id of a chat or its space, or "*".
	Groups map[string]map[string]Rules
	// GroupIDs, if set, returns all ids that a group has had, oldest first.
	GroupIDs func(chat.Address) ([]string, error)
	Roles    Roles

	// builtin names the tools that Chela has besides those which OpenClaw has too.
	builtin []string
	// lists holds every set of rules with its place in the config, for [Tools.Problems].
	lists []placedRules
}

// A Removal says which step took a tool away.
type Removal struct {
	Step   string `json:"step"`
	Reason string `json:"reason"`
}

func (r *Removal) Error() string { return r.Step + ": " + r.Reason }

type step struct {
	name        string
	allow, deny []string
}

// Check returns nil if a turn may use a tool, or else the first step that removes it.
// No step can give back what an earlier one took.
func (p *Tools) Check(t *turn.Turn, name string) *Removal { return p.check(t, name, p.groupRules(t)) }

// Gives reports whether a request has a tool before any model is chosen for it.
func (p *Tools) Gives(req *turn.Request, name string) bool {
	return p.Check(&turn.Turn{Request: *req}, name) == nil
}

func (p *Tools) check(t *turn.Turn, name string, group Rules) *Removal {
	name = tool.Canonical(name)
	for _, s := range p.steps(t, group) {
		if p.names(s.deny, name) || namesShortcutOf(s.deny, name) {
			return &Removal{s.name, "it is denied"}
		}
		if len(s.allow) > 0 && !p.names(s.allow, name) {
			return &Removal{s.name, "it is not among the allowed tools"}
		}
	}
	if rights := p.Roles[t.Role]; !rights.MayUse(name) && !p.inOwnGroup(rights.Tools, name) {
		return &Removal{fmt.Sprintf("role %s", t.Role), "the role does not list it"}
	}
	if t.Only != nil && !p.names(t.Only, name) {
		return &Removal{"delegation", "the work was not given it"}
	}
	return nil
}

// Apply makes [Tools.Check] the policy of a turn.
func (p *Tools) Apply(t *turn.Turn) {
	group := p.groupRules(t)
	t.Policy = func(name string) error {
		if removal := p.check(t, name, group); removal != nil {
			return removal
		}
		return nil
	}
}

// groupRules returns the rules of a turn's group. If its ids cannot be looked up, it gets no tools.
func (p *Tools) groupRules(t *turn.Turn) (group Rules) {
	chats := p.Groups[t.Address.Channel+":"+t.Address.Account]
	if !t.Group || len(chats) == 0 {
		return group
	}
	ids := []string{t.Address.Chat}
	if p.GroupIDs != nil {
		var err error
		if ids, err = p.GroupIDs(t.Address); err != nil {
			return Rules{Deny: []string{"*"}}
		}
	}
	for _, id := range append([]string{"*", t.Space}, ids...) {
		if rules, listed := chats[id]; listed {
			group = rules
		}
	}
	return group
}

func (p *Tools) steps(t *turn.Turn, group Rules) [7]step {
	global, agent := p.Global, p.Agents[t.Agent()]
	globalProvider, agentProvider := global.forModel(t), agent.forModel(t)
	return [...]step{
		profileStep("profile", agent.Rules, global.Rules),
		profileStep("provider profile", agentProvider, globalProvider),
		p.step(global.Rules, "tools"),
		p.step(globalProvider, "tools.byProvider"),
		p.step(agent.Rules, "agent tools"),
		p.step(agentProvider, "agent tools.byProvider"),
		p.step(group, "chat group"),
	}
}

func (l Layer) forModel(t *turn.Turn) (rules Rules) {
	for key, r := range l.ByProvider {
		if strings.EqualFold(key, t.Answerer.Ref()) {
			return r
		}
		if strings.EqualFold(key, t.Answerer.Provider) {
			rules = r
		}
	}
	return rules
}

// profileStep takes the agent's profile in place of the global one.
func profileStep(name string, agent, global Rules) step {
	profile := cmp.Or(agent.Profile, global.Profile)
	if profiles[profile] == nil {
		return step{}
	}
	return step{name: name + " " + profile, allow: slices.Concat(profiles[profile], agent.AlsoAllow, global.AlsoAllow)}
}

func (p *Tools) step(r Rules, name string) step {
	if len(r.Allow) == 0 || p.allowIgnored(r) {
		return step{name: name, deny: r.Deny}
	}
	return step{name, slices.Concat(r.Allow, r.AlsoAllow), r.Deny}
}
