package app

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/engine/agent"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// model returns the model that answers a turn.
func (a *App) model(agent config.Agent, t *turn.Turn) (llm.Model, error) {
	choice, err := a.choice(a.db.Reader, agent, &t.Request)
	if err != nil {
		return nil, err
	}
	return a.chain(choice.Think, append([]string{choice.Model}, agent.Model.Fallbacks...))
}

// utilityModel returns the model for summaries and background work. The turn's own
// stands in if none is set, or that one fails.
func (a *App) utilityModel(agent config.Agent, t *turn.Turn) (llm.Model, error) {
	choice, err := a.choice(a.db.Reader, agent, &t.Request)
	if err != nil {
		return nil, err
	}
	return a.chain("", slices.Concat(a.Config.Agents.Defaults.UtilityModel.List(), []string{choice.Model}, agent.Model.Fallbacks))
}

func (a *App) chain(think llm.Level, names []string) (llm.Model, error) {
	refs := a.resolveModels(names)
	if len(refs) == 0 {
		return nil, agent.ErrNoModel
	}
	return a.providers.Chain(think, refs...)
}

// choice returns what the request asks for, else its session, else its agent.
func (a *App) choice(db store.Reader, agent config.Agent, req *turn.Request) (store.ModelChoice, error) {
	choice, err := db.ModelChoice(req.Session)
	if err != nil {
		return choice, err
	}
	if req.Model != "" {
		if choice.Model, err = a.pickModel(req.Model, req.Role); err != nil {
			return choice, err
		}
	}
	think, err := llm.ParseLevel(cmp.Or(req.Think, string(choice.Think), a.Config.Agents.Defaults.ThinkingDefault))
	if err != nil {
		return choice, turn.Notice(err.Error() + ".")
	}
	return store.ModelChoice{Model: cmp.Or(choice.Model, a.Config.Agents.Defaults.Models.Resolve(agent.Model.Primary)), Think: think}, nil
}

// pickModel returns the model that someone of the given role means by name. The
// owner may name any; others spend the owner's money, and keep to the config's.
func (a *App) pickModel(name string, role turn.Role) (string, error) {
	ref, offered := a.Config.Agents.Defaults.Models.Resolve(name), a.configuredModels()
	if !slices.Contains(offered, ref) && (role != turn.Owner || !strings.Contains(ref, "/")) {
		for _, known := range slices.Clone(offered) {
			if alias := a.Config.Agents.Defaults.Models[known].Alias; alias != "" {
				offered = append(offered, alias)
			}
		}
		return "", turn.Notice(fmt.Sprintf("The model %q is not among the configured ones; %s", name, suggest.Choice(name, offered)))
	}
	return ref, a.providers.Check(ref)
}

// configuredModels lists every model that the config names, those in use first.
func (a *App) configuredModels() []string {
	var listed []string
	for name, p := range a.Config.Models.Providers {
		for _, m := range p.Models {
			listed = append(listed, name+"/"+m.ID)
		}
	}
	defaults := &a.Config.Agents.Defaults
	for _, kind := range a.Config.Agents.Subagents {
		listed = append(listed, kind.Model)
	}
	listed = append(listed, defaults.Subagents.Model, defaults.Heartbeat.Model)
	listed = slices.AppendSeq(listed, maps.Keys(defaults.Models))
	slices.Sort(listed)
	return a.resolveModels(append(a.modelsInUse(), listed...))
}

// modelsInUse returns the agents' models with their fallbacks, and the utility model.
func (a *App) modelsInUse() []string {
	var names []string
	for _, agent := range a.agents {
		names = append(names, agent.config.Model.List()...)
	}
	return a.resolveModels(append(names, a.Config.Agents.Defaults.UtilityModel.List()...))
}

// resolveModels replaces aliases, and drops blanks and repeats.
func (a *App) resolveModels(names []string) (refs []string) {
	for _, name := range names {
		if ref := a.Config.Agents.Defaults.Models.Resolve(name); ref != "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}
