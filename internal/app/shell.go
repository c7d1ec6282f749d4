package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/shell"
	"github.com/chela-agent/chela/internal/turn"
)

// Sandbox returns the sandbox that a config describes.
func Sandbox(c *config.Config) *sandbox.Sandbox {
	limits := c.Tools.Exec.Limits
	o := sandbox.Options{
		Path: commandPath(c), UserHome: c.Vars.Get("HOME"), Hidden: []string{c.Home},
		Limits: sandbox.Limits{
			CPUSeconds: limits.CPUSeconds, Processes: limits.Processes,
			MemoryBytes: limits.MemoryMB << 20, FileBytes: limits.FileMB << 20, TempBytes: limits.TmpMB << 20,
		},
	}
	if level := c.Tools.Exec.Sandbox; level != "auto" {
		o.Level = sandbox.Level(level)
	}
	for _, agent := range c.AgentList() {
		o.Hidden = append(o.Hidden, agent.Workspace)
	}
	return sandbox.New(o)
}

func commandPath(c *config.Config) string {
	return cmp.Or(c.Vars.Get("PATH"), "/usr/local/bin:/usr/bin:/bin")
}

func (a *App) openJobs() error {
	a.jobs = &shell.Jobs{DB: a.db, Log: a.log, Redact: a.secrets.Redact, Brief: !a.Serve}
	a.onClose(func(context.Context) { a.jobs.Close() })
	if a.Serve {
		return a.db.ReportLostBackground()
	}
	return nil
}

func (a *App) shellTools() ([]*tool.Tool, error) {
	home, _ := os.Stat(a.Config.Home)
	for _, agent := range a.Config.AgentList() {
		if workspace, err := os.Stat(agent.Workspace); err == nil && os.SameFile(home, workspace) {
			return nil, fmt.Errorf("the workspace of agent %s is Chela's home, which holds your keys; give it a folder of its own", agent.ID)
		}
	}
	if a.files().Kind != backend.LocalShell {
		return nil, nil
	}
	exec := a.Config.Tools.Exec
	return shell.Tools(shell.Options{
		Sandbox:     Sandbox(a.Config),
		Timeout:     time.Duration(exec.TimeoutSec) * time.Second,
		OutputBytes: exec.Limits.OutputMB << 20,
		Homes:       filepath.Join(a.Config.Home, "sandbox"),
		Jobs:        a.jobs,
		Guard:       &netguard.Guard{Dialer: a.Network, Allowed: convert(exec.Network.AllowRanges, netguard.AddressRange.Prefix)},
		Hosts:       convert(exec.Network.AllowHosts, func(p netguard.HostPattern) string { return string(p) }),
		Granted:     a.granted,
		Owner:       a.ownerExtras,
	}), nil
}

func (a *App) ownerExtras(t *turn.Turn) shell.Extras {
	c, folders := a.Config, a.Config.Tools.Exec.Folders
	extras := shell.Extras{Read: convert(folders.Read, c.Path), Write: convert(folders.Write, c.Path), Env: map[string]string{}}
	extras.Frozen = append(convert(c.Skills.Load.ExtraDirs, c.Path), c.Path("~/.agents/skills"))
	primaryEnv := map[string]string{}
	for _, skill := range a.skills.visible(&t.Request) {
		primaryEnv[skill.Key] = cmp.Or(skill.PrimaryEnv, primaryEnv[skill.Key])
		if skill.Eligible && skill.Dir != "" {
			extras.Read = append(extras.Read, skill.Dir)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Skills.Entries)) {
		skill := c.Skills.Entries[name]
		if !skill.Enabled {
			continue
		}
		for variable, value := range skill.Env {
			extras.Env[variable] = string(value)
		}
		if skill.APIKey != "" && len(skill.Hosts) > 0 {
			hosts := convert(skill.Hosts, hostText)
			extras.Keys = append(extras.Keys, proxy.Key{Name: skill.KeyVariable(name, primaryEnv[name]), Value: string(skill.APIKey), Hosts: hosts})
		}
	}
	return extras
}

func convert[From, To any](list []From, f func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, f(item))
	}
	return converted
}

func hostText(h skill.KeyHost) string { return string(h) }
