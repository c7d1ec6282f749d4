package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/engine/route"
)

// AddAgent writes a new agent to chela.json.
func (c *Config) AddAgent(agent Agent) error {
	if err := checkAgentID(&agent); err != nil {
		return err
	}
	existing := c.AgentList()
	if slices.ContainsFunc(existing, func(other Agent) bool { return other.ID == agent.ID }) {
		return fmt.Errorf("there is already an agent %s; choose another id", agent.ID)
	}
	at := func(id string, keys ...string) []string { return append([]string{"agents", "entries", id}, keys...) }
	var changes []Change
	if len(c.Agents.List) == len(c.Agents.Entries) {
		// Without an explicit default, the order of the ids would choose it.
		changes = append(changes, Change{at(existing[0].ID, "default"), "true"})
	}
	changes = append(changes, Change{at(agent.ID), "{}"})
	for _, field := range [][2]string{{"name", agent.Name}, {"model", agent.Model.Primary}, {"workspace", agent.Workspace}} {
		if field[1] != "" {
			changes = append(changes, SetString(field[1], at(agent.ID, field[0])...))
		}
	}
	return Edit(c.Home, changes...)
}

// RemoveAgent takes an agent out of chela.json.
func (c *Config) RemoveAgent(id string) error {
	switch i := slices.IndexFunc(c.AgentList(), func(a Agent) bool { return a.ID == id }); {
	case i < 0:
		return fmt.Errorf("there is no agent %q; `chela agents list` shows them", id)
	case i == 0:
		return fmt.Errorf("%s is the default agent; give another one `default: true` first", id)
	case slices.ContainsFunc(c.Bindings, func(b route.BindingConfig) bool { return b.AgentID == id }):
		return fmt.Errorf("a binding sends messages to %s; remove it from `bindings` first", id)
	}
	for key := range c.Agents.Entries {
		if strings.EqualFold(key, id) {
			return Edit(c.Home, Change{Path: []string{"agents", "entries", key}})
		}
	}
	written, err := readOwnFile(c.Home)
	if err != nil {
		return err
	}
	// An included file may have added to the list, so its order here is not the file's.
	if agents := written.Get("agents"); agents != nil && agents.Get("list") != nil {
		for i, item := range agents.Get("list").Items {
			if name := item.Get("id"); name != nil && strings.EqualFold(name.Text, id) {
				return Edit(c.Home, Change{Path: []string{"agents", "list", strconv.Itoa(i)}})
			}
		}
	}
	return fmt.Errorf("the agent %s comes from an included file; remove it there", id)
}
