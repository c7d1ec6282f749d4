package shell

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// NewSandbox returns the sandbox that the config describes. It hides the home folder, the
// workspaces, the logins that the gateway lends, and the folders given.
func (c Config) NewSandbox(host setting.Host, agents []feature.Agent, hidden ...string) *sandbox.Sandbox {
	o := sandbox.Options{
		Path: host.CommandPath(), UserHome: host.Vars.Get("HOME"), Hidden: append([]string{host.Home}, hidden...),
		Limits: sandbox.Limits{
			CPUSeconds: c.Limits.CPUSeconds, Processes: c.Limits.Processes,
			MemoryBytes: c.Limits.MemoryMB << 20, FileBytes: c.Limits.FileMB << 20, TempBytes: c.Limits.TmpMB << 20,
		},
	}
	if c.Sandbox != "auto" {
		o.Level = sandbox.Level(c.Sandbox)
	}
	o.Hidden = append(o.Hidden, LoginFiles(host)...)
	for _, agent := range agents {
		o.Hidden = append(o.Hidden, agent.Workspace)
	}
	return sandbox.New(o)
}

// Feature returns the tools that run commands, if the files are on a disk that has a shell.
// jobs outlasts any config. No command sees the hidden folders.
func Feature(env *feature.Env, c Config, nodes Nodes, files backend.Backend, jobs *Jobs, changes *undo.Keeper, origins *origin.Keeper, skills *skill.Skills, hidden []string) (feature.Feature, error) {
	home, _ := os.Stat(env.Home)
	for _, agent := range env.Agents {
		if workspace, err := os.Stat(agent.Workspace); err == nil && os.SameFile(home, workspace) {
			return feature.Feature{}, fmt.Errorf("the workspace of agent %s is Chela's home, which holds your keys; give it a folder of its own", agent.ID)
		}
	}
	// Jobs of an earlier config may still run.
	f := feature.Feature{Listeners: []store.Listener{store.SessionStopped.On(jobs.stop), store.CommandStopped.On(jobs.stopOne), store.ConversationErased.On(jobs.erase)}}
	if files.Kind != backend.LocalShell {
		return f, nil
	}
	servers := c.Servers(env, jobs)
	o := Options{
		Sandbox:     c.NewSandbox(env.Host, env.Agents, hidden...),
		Timeout:     time.Duration(c.TimeoutSec) * time.Second,
		OutputBytes: c.Limits.OutputMB << 20,
		Homes:       filepath.Join(env.Home, "sandbox"),
		ChelaHome:   env.Home,
		Nodes:       nodes,
		PreferNode:  c.Host == "node",
		Grants:      files.Grants,
		Jobs:        jobs,
		Undo:        changes,
		Origins:     origins,
		Guard:       netguard.New(env.Network, c.Network.AllowRanges),
		Hosts:       servers.hosts,
		Granted:     servers.granted,
		Keep:        storedGrants{env}.keep,
		Spend:       storedGrants{env}.spend,
		Vars:        env.Vars,
		Programs:    c.Programs,
		NameOf:      func(t *turn.Turn) string { return env.NameOf(env.DB.Reader, t.User()) },
		Previews:    c.previewHost(env),
		Owner: func(t *turn.Turn) Extras {
			s := skills.Supplies(t)
			if t.Guest {
				// The granted folders are the owner's files, and another person reads this session.
				return Extras{Read: s.Read, Frozen: s.Frozen, Env: s.Env, Keys: s.Keys}
			}
			return Extras{Read: append(env.Paths(c.Folders.Read), s.Read...), Write: env.Paths(c.Folders.Write), Frozen: s.Frozen, Env: s.Env, Keys: s.Keys}
		},
	}
	o.Sandbox.Pool = &jobs.Pool
	f.Tools = Tools(o)
	return f, nil
}

// Servers returns the way to what commands serve.
func (c Config) Servers(env *feature.Env, jobs *Jobs) *Servers {
	s := &Servers{pool: &jobs.Pool, granted: func(t *turn.Turn, grant string) bool {
		granted, err := env.DB.Granted(t.Agent(), t.Claim.Conversation, grant)
		if err != nil {
			env.Log.Error("cannot read a grant, so it counts as not given", "error", err)
		}
		return granted
	}}
	for _, pattern := range c.Network.AllowHosts {
		s.hosts = append(s.hosts, string(pattern))
	}
	return s
}

func (c Config) previewHost(env *feature.Env) PreviewHost {
	port := cmp.Or(c.Preview.Port, env.Port+3)
	host := PreviewHost{URL: cmp.Or(strings.TrimRight(c.Preview.PublicURL, "/"), fmt.Sprint("http://127.0.0.1:", port)), Local: c.Preview.PublicURL == ""}
	if env.Serving {
		host.Listen = func(pages http.Handler) (func(), error) { return env.ServeBeside("127.0.0.1", port, pages) }
	}
	return host
}
