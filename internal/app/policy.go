package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

func (a *App) buildPolicy() error {
	a.policy = &policy.Tools{
		Global: a.layer("tools", a.Config.Tools.ToolPolicy),
		Agents: map[string]policy.Layer{}, Groups: map[string]map[string]policy.Rules{}, Roles: policy.BuiltinRoles(),
	}
	for _, agent := range a.Config.AgentList() {
		a.policy.Agents[agent.ID] = a.layer("the tools of agent "+agent.ID, agent.Tools)
	}
	for name, r := range a.Config.Permissions.Roles {
		a.policy.Roles[name] = policy.Rights{
			Tools: r.Tools, Subagents: r.Subagents, Workflows: r.Workflows, Agents: r.Agents,
			Sessions: policy.Reach(r.Sessions), Memory: policy.Reach(r.Memory),
		}
	}
	for _, grant := range a.Extras.Grants {
		rights, defined := a.policy.Roles[grant.Role]
		if !defined {
			return fmt.Errorf("the tool %s: %w", grant.Tool, a.policy.Roles.Check(grant.Role))
		}
		rights.Tools = append(slices.Clip(rights.Tools), grant.Tool)
		a.policy.Roles[grant.Role] = rights
	}
	if err := a.policy.Roles.Check(a.Config.Permissions.DefaultRole); err != nil {
		return fmt.Errorf("permissions.defaultRole: %w", err)
	}
	return nil
}

func (a *App) layer(where string, c policy.ToolPolicy) policy.Layer {
	layer := policy.Layer{Rules: a.rules(where, c.Profile, c.ToolList), ByProvider: map[string]policy.Rules{}}
	for _, name := range slices.Sorted(maps.Keys(c.ByProvider)) {
		layer.ByProvider[name] = a.rules(where+" for "+name, c.ByProvider[name].Profile, c.ByProvider[name].ToolList)
	}
	return layer
}

func (a *App) rules(where, profile string, c policy.ToolList) policy.Rules {
	rules := policy.Rules{Profile: profile, Allow: c.Allow, AlsoAllow: c.AlsoAllow, Deny: c.Deny}
	if rules.AllowIgnored() {
		a.configProblems = append(a.configProblems, fmt.Sprintf(`the allow list of %s names no built-in tool and is ignored; check its spelling, or write deny: ["*"] to remove all`, where))
	}
	if len(c.Deny) > 0 { // where a slip leaves a tool switched on
		a.checks = append(a.checks, func() []string {
			installed := gate.OwnNames()
			for _, t := range a.tools {
				installed = append(installed, t.Name)
				for _, s := range t.Shortcuts {
					installed = append(installed, t.Name+tool.ShortcutSeparator+s.Name)
				}
			}
			return convert(policy.Misspelt(c.Deny, installed), func(p string) string { return "in the deny list of " + where + ", " + p })
		})
	}
	return rules
}

// explainPolicy puts an imagined message through the same routing and checks as a real one.
func (a *App) explainPolicy(_ context.Context, _ rpc.Caller, p gateway.PolicyQuery) (report gateway.PolicyReport, err error) {
	t := &turn.Turn{Request: turn.Request{Authority: turn.Authority{Role: turn.Owner}}}
	if p.Sender != "" {
		i := slices.IndexFunc(a.accounts, func(account *channel.Account) bool { return p.Channel == "" || account.Service == p.Channel })
		if i < 0 {
			return report, turn.Notice("That channel is not set up. See `chela status`, or ask about a role instead of a sender.")
		}
		account := a.accounts[i]
		req, err := a.intake.Route(a.db.Reader, account, chat.Message{
			Address: chat.Address{Channel: account.Service, Account: account.ID, Chat: p.Group},
			Sender:  chat.Sender{ID: p.Sender}, Group: p.Group != "", Mentioned: true,
		})
		t.Request = *req
		if err != nil || req.Role == "" {
			return report, err
		}
	}
	if p.Role != "" {
		t.Role = p.Role
	}
	if p.Agent != "" || t.Session == "" {
		t.Session = turn.ParseSessionKey("", cmp.Or(p.Agent, a.intake.Agents[0]))
	}
	parts := a.agent(t.Agent())
	if parts == nil {
		return report, turn.Notice(fmt.Sprintf("There is no agent %q. See `chela status`.", p.Agent))
	}
	t.Model = p.Model
	model, err := parts.Model(t)
	if err = errors.Join(a.policy.Roles.Check(t.Role), err); err != nil {
		return report, err
	}
	t.Answerer = model.Info().Author
	report = gateway.PolicyReport{Role: t.Role, Agent: t.Agent(), Model: t.Answerer.Ref()}
	for _, name := range a.gate.Names(t) {
		report.Tools = append(report.Tools, gateway.ToolVerdict{Name: name, RemovedBy: a.policy.Check(t, name)})
	}
	return report, nil
}
