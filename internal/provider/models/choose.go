package models

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// ForTurn returns the model that answers a turn.
func (c *Catalog) ForTurn(t *turn.Turn) (llm.Model, error) {
	choice, err := c.Choice(c.env.DB.Reader, &t.Request)
	if err != nil {
		return nil, err
	}
	return c.chain(choice.Think, append([]string{choice.Model}, c.ofAgent(t.Agent()).Fallbacks...))
}

// Named returns a model that the turn may use, or the turn's own if name is empty.
func (c *Catalog) Named(t *turn.Turn, name string) (llm.Model, error) {
	asking := &turn.Turn{Request: t.Request}
	asking.Model = cmp.Or(name, t.Model)
	return c.ForTurn(asking)
}

// Utility returns the model for summaries and background work. The turn's own stands in if
// none is set, or that one fails.
func (c *Catalog) Utility(t *turn.Turn) (llm.Model, error) {
	choice, err := c.Choice(c.env.DB.Reader, &t.Request)
	if err != nil {
		return nil, err
	}
	return c.chain("", slices.Concat(c.Defaults.UtilityModel.List(), []string{choice.Model}, c.ofAgent(t.Agent()).Fallbacks))
}

// ofAgent returns an agent's models. The default agent's stand in for one that was removed.
func (c *Catalog) ofAgent(id string) Choice {
	if choice, exists := c.Agents[id]; exists {
		return choice
	}
	return c.Agents[c.env.Agents[0].ID]
}

// OfSession returns what a session's next turn would use.
func (c *Catalog) OfSession(db store.Reader, key turn.SessionKey) (store.ModelChoice, error) {
	if _, exists := c.Agents[key.Agent()]; !exists {
		return db.ModelChoice(key)
	}
	return c.Choice(db, &turn.Request{Authority: turn.Authority{Session: key}})
}

// Check says why someone of a role cannot have a model.
func (c *Catalog) Check(name string, role turn.Role) error {
	_, err := c.Pick(name, role)
	return err
}

func (c *Catalog) chain(think llm.Level, names []string) (llm.Model, error) {
	refs := c.resolve(names)
	if len(refs) == 0 {
		return nil, turn.ErrNoModel
	}
	return c.registry.Chain(think, refs...)
}

// Choice returns what the request asks for, else its session, else its agent.
func (c *Catalog) Choice(db store.Reader, req *turn.Request) (store.ModelChoice, error) {
	choice, err := db.ModelChoice(req.Session)
	if err != nil {
		return choice, err
	}
	if req.Model != "" {
		if choice.Model, err = c.Pick(req.Model, req.Role); err != nil {
			return choice, err
		}
	}
	think, err := llm.ParseLevel(cmp.Or(req.Think, string(choice.Think), c.Defaults.ThinkingDefault))
	if err != nil {
		return choice, turn.Notice(err.Error() + ".")
	}
	return store.ModelChoice{Model: cmp.Or(choice.Model, c.Defaults.Models.Resolve(c.ofAgent(req.Agent()).Primary)), Think: think}, nil
}

// Pick returns the model that someone of the given role means by name. The
// owner may name any; others spend the owner's money, and keep to the config's.
func (c *Catalog) Pick(name string, role turn.Role) (string, error) {
	ref, offered := c.Defaults.Models.Resolve(name), c.configured()
	if !slices.Contains(offered, ref) && (role != turn.Owner || !strings.Contains(ref, "/")) {
		for _, known := range slices.Clone(offered) {
			if alias := c.Defaults.Models[known].Alias; alias != "" {
				offered = append(offered, alias)
			}
		}
		return "", turn.Notice(fmt.Sprintf("The model %q is not among the configured ones; %s", name, suggest.Choice(name, offered)))
	}
	return ref, c.registry.Check(ref)
}
