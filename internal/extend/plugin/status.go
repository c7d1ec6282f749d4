package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/rpc"
)

// Status describes a plugin.
type Status struct {
	ID          string `json:"id"`
	Version     string `json:"version"`
	Description string `json:"description"`
	Dir         string `json:"dir"`
	// State is "disabled", "running" or "failed", for the reason in Error.
	State string `json:"state"`
	Error string `json:"error,omitzero"`
	// Adds names what it has registered, and Ignored what has no effect here.
	Adds    []string `json:"adds"`
	Ignored []string `json:"ignored"`
}

// ListMethod lists the plugins.
var ListMethod = rpc.Method[rpc.None, []Status]{Name: "plugins.list", Scope: rpc.Read, Summary: "List the plugins, with what each adds or why it has failed"}

// RestartMethod reads the plugins' code again. They share one process, so all of them start anew.
var RestartMethod = rpc.Method[rpc.None, rpc.Done]{Name: "plugins.restart", Summary: "Load the enabled plugins again"}

func (p *Plugins) status() (all []Status) {
	found, enabled := p.config.Find(p.env.Host), p.config.enabled()
	for _, id := range enabled {
		if !slices.ContainsFunc(found, func(f Found) bool { return f.ID == id }) {
			found = append(found, Found{Manifest: Manifest{ID: id}})
		}
	}
	for _, f := range found {
		s := Status{ID: f.ID, Version: f.Version, Description: f.Description, Dir: f.Dir, State: "disabled"}
		if slices.Contains(enabled, f.ID) {
			p.describeEnabled(&s, f.Entry != "")
		}
		all = append(all, s)
	}
	return all
}

func (p *Plugins) describeEnabled(s *Status, hasCode bool) {
	var c Catalog
	fault := p.faults[s.ID]
	if i := slices.IndexFunc(p.catalog, func(c Catalog) bool { return c.ID == s.ID }); i >= 0 {
		c = p.catalog[i]
	}
	var down error
	if c.Error != "" {
		down = errors.New(c.Error)
	} else if hasCode && p.host != nil {
		down = p.host.Trouble()
	}
	s.State, s.Ignored = "running", c.Ignored()
	if down != nil || c.ID == "" && fault != nil {
		s.State = "failed"
	}
	if err := cmp.Or(fault, down); err != nil {
		s.Error = p.env.Secrets.Redact(err.Error())
	}
	for _, t := range c.Tools {
		s.Adds = append(s.Adds, "tool "+t.Name)
	}
	for _, command := range c.Commands {
		s.Adds = append(s.Adds, "/"+command.Name)
	}
	for _, channel := range c.Channels {
		s.Adds = append(s.Adds, "channel "+channel.ID)
	}
	for _, route := range c.Routes {
		s.Adds = append(s.Adds, "route "+route.Path)
	}
	s.Adds = slices.Concat(s.Adds, c.Methods, slices.DeleteFunc(slices.Clone(c.Hooks), func(name string) bool { return slices.Contains(s.Ignored, name) }))
}

func (p *Plugins) problems() (problems []string) {
	for _, s := range p.status() {
		if s.Error != "" {
			problems = append(problems, fmt.Sprintf("the plugin %s: %s", s.ID, s.Error))
		}
	}
	return problems
}
