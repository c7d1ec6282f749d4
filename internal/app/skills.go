package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// skillShelves are the skills of every agent, as turns meet them.
type skillShelves struct {
	config  *config.Config
	redact  func(string) string
	byAgent map[string]*skill.Library
}

func (a *App) addSkills() error {
	c := a.Config
	host := skill.Host{Path: commandPath(c), AllowBundled: c.Skills.AllowBundled, Configured: c.IsSet, Entries: map[string]skill.Entry{}}
	for key, e := range c.Skills.Entries {
		host.Entries[key] = skill.Entry{
			Disabled: !e.Enabled, HasKey: e.APIKey != "", KeyUsable: len(e.Hosts) > 0,
			Env:         slices.DeleteFunc(slices.Collect(maps.Keys(e.Env)), func(name string) bool { return e.Env[name] == "" }),
			KeyVariable: func(primaryEnv string) string { return e.KeyVariable(key, primaryEnv) },
		}
	}
	a.skills = skillShelves{c, a.secrets.Redact, map[string]*skill.Library{}}
	for _, agent := range c.AgentList() {
		a.skills.byAgent[agent.ID] = &skill.Library{
			ExtraDirs: convert(c.Skills.Load.ExtraDirs, c.Path), Home: c.Home, UserHome: c.Vars.Get("HOME"), Workspace: agent.Workspace,
			Fixed: !c.Skills.Load.Watch, Host: host,
		}
	}
	a.sections = append(a.sections, a.skills.section)
	a.checks = append(a.checks, a.skills.problems)
	a.slash = append(a.slash, a.skills.command())
	gateway.SkillsStatus.Serve(a.methods, a.skills.status)
	return nil
}

// visible returns the skills that a sender may know of. All but the bundled ones are
// the owner's alone, as the workspace is.
func (s *skillShelves) visible(req *turn.Request) []skill.Status {
	return s.visibleSince(req, time.Time{})
}

func (s *skillShelves) visibleSince(req *turn.Request, since time.Time) []skill.Status {
	library := s.byAgent[req.Agent()]
	if library == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(library.ListSince(since)), func(k skill.Status) bool { return req.Role != turn.Owner && k.Source != skill.Bundled })
}

func (s *skillShelves) usable(req *turn.Request) []skill.Status {
	return slices.DeleteFunc(s.visible(req), func(k skill.Status) bool { return !k.Eligible })
}

// offered returns the skills that the model may choose by itself.
func (s *skillShelves) offered(t *turn.Turn, since time.Time) []skill.Status {
	lacks := func(tool string) bool { return t.Filter == nil || t.Filter(tool) != nil }
	if lacks("read") {
		return nil
	}
	return slices.DeleteFunc(s.visibleSince(&t.Request, since), func(k skill.Status) bool {
		return !k.Eligible || k.HiddenFromModel || slices.ContainsFunc(k.Requires.Tools, lacks)
	})
}

func (s *skillShelves) section(t *turn.Turn) string {
	limit := s.config.Skills.Limits.MaxSkillsPromptChars
	if t.Window > 0 {
		limit = min(limit, t.Window/4) // about a sixteenth of it
	}
	return skill.Section(s.offered(t, t.Claimed), limit)
}

// Dirs implements [files.Skills].
func (s *skillShelves) Dirs(t *turn.Turn) (dirs []string) {
	for _, k := range s.usable(&t.Request) {
		if k.Dir != "" {
			dirs = append(dirs, k.Dir)
		}
	}
	return dirs
}

// Load implements [files.Skills].
func (s *skillShelves) Load(t *turn.Turn, path string) (text string, ok bool, err error) {
	name, ok := strings.CutPrefix(path, skill.Scheme)
	if !ok {
		return "", false, nil
	}
	name = strings.Trim(strings.TrimSuffix(name, skill.FileName), "/ ")
	if name == "" {
		return skill.Catalog(s.offered(t, time.Time{}), 1024), true, nil
	}
	k, err := s.find(&t.Request, name)
	if err == nil && k.HiddenFromModel {
		err = fmt.Errorf("only the user can start this skill, with /skill %s", k.Name)
	}
	if err == nil {
		text, err = s.instructions(&t.Request, k)
	}
	return text, true, err
}

func (s *skillShelves) find(req *turn.Request, name string) (skill.Status, error) {
	all := s.visible(req)
	k, ok := skill.Named(all, name)
	switch {
	case !ok:
		return k, turn.Notice(fmt.Sprintf("There is no skill %q; %s", name, suggest.Choice(name, skill.Names(all))))
	case !k.Eligible:
		return k, turn.Notice(fmt.Sprintf("The skill %s cannot be used: %s", k.Name, k.Reason))
	}
	return k, nil
}

// instructions returns all that the model reads of a skill.
func (s *skillShelves) instructions(req *turn.Request, k skill.Status) (string, error) {
	text, err := k.Body()
	if settings := s.config.Skills.Entries[k.Key].Config; err == nil && len(settings) > 0 && req.Role == turn.Owner {
		var data []byte
		data, err = codec.Marshal(settings)
		text = fmt.Sprintf("The skill's settings: %s\n\n%s", data, text)
	}
	if k.Dir != "" {
		text = "The skill's folder, where its relative paths start: " + k.Dir + "\n\n" + text
	}
	return text, err
}

func (s *skillShelves) problems() (problems []string) {
	for _, library := range s.byAgent {
		for _, k := range library.List() {
			if k.Broken {
				problems = append(problems, "a skill does not load: "+k.Reason)
			}
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

func (s *skillShelves) status(_ context.Context, _ rpc.Caller, p gateway.SkillsQuery) (gateway.SkillsReport, error) {
	library := s.byAgent[cmp.Or(p.Agent, s.config.AgentList()[0].ID)]
	if library == nil {
		return gateway.SkillsReport{}, turn.Notice(fmt.Sprintf("There is no agent %q; %s", p.Agent, suggest.Choice(p.Agent, slices.Sorted(maps.Keys(s.byAgent)))))
	}
	return gateway.SkillsReport{Workspace: library.Workspace, ManagedDir: library.ManagedDir(), Skills: library.List()}, nil
}
