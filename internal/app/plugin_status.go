package app

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/gateway"
)

func (a *App) pluginStatus() (all []gateway.PluginStatus) {
	found, enabled := FindPlugins(a.Config), a.enabledPlugins()
	for _, id := range enabled {
		if !slices.ContainsFunc(found, func(f plugin.Found) bool { return f.ID == id }) {
			found = append(found, plugin.Found{Manifest: plugin.Manifest{ID: id}})
		}
	}
	for _, f := range found {
		s := gateway.PluginStatus{ID: f.ID, Version: f.Version, Description: f.Description, Dir: f.Dir, State: "disabled"}
		if slices.Contains(enabled, f.ID) {
			a.describeEnabled(&s, f.Entry != "")
		}
		all = append(all, s)
	}
	return all
}

func (a *App) describeEnabled(s *gateway.PluginStatus, hasCode bool) {
	var c plugin.Catalog
	fault := a.plugins.faults[s.ID]
	if i := slices.IndexFunc(a.plugins.catalog, func(c plugin.Catalog) bool { return c.ID == s.ID }); i >= 0 {
		c = a.plugins.catalog[i]
	}
	var down error
	if c.Error != "" {
		down = errors.New(c.Error)
	} else if hasCode && a.plugins.host != nil {
		down = a.plugins.host.Trouble()
	}
	s.State, s.Ignored = "running", c.Ignored()
	if down != nil || c.ID == "" && fault != nil {
		s.State = "failed"
	}
	if err := cmp.Or(fault, down); err != nil {
		s.Error = a.secrets.Redact(err.Error())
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
