package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/extend/plugin"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// plugins is what an App has made of the plugins.
type plugins struct {
	// host is nil unless one with code is enabled.
	host    *plugin.Host
	catalog []plugin.Catalog
	// faults are those found here, by id.
	faults map[string]error
}

// guardingPlugins are those that had a guard hook when they last loaded.
const guardingPlugins = store.State[map[string]bool]("guarding plugins")

// FindPlugins reads the plugins that a config can enable.
func FindPlugins(c *config.Config) []plugin.Found {
	return plugin.Find(c.Home, convert(c.Plugins.Load.Paths, c.Path))
}

func (a *App) enabledPlugins() []string {
	c := a.Config.Plugins
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Entries)), func(id string) bool { return !c.Enabled || !c.Entries[id].Enabled })
}

func (a *App) startPlugins() error {
	gateway.PluginsList.Serve(a.methods, func(context.Context, rpc.Caller, rpc.None) ([]gateway.PluginStatus, error) {
		return a.pluginStatus(), nil
	})
	enabled := a.enabledPlugins()
	if len(enabled) == 0 {
		return nil
	}
	c, found := a.Config.Plugins, FindPlugins(a.Config)
	o := plugin.Options{
		Log: a.log, Home: a.Config.Home, Node: c.Node, Agent: a.routes.Agents[0], Workspace: a.Config.AgentList()[0].Workspace,
		Patience: time.Duration(c.HookTimeoutMs) * time.Millisecond,
		Changed:  func() { go a.rebuild() },
		Model:    func(t *turn.Turn, name string) (llm.Model, error) { return a.now().modelNamed(t, name) },
	}
	a.plugins.faults = map[string]error{}
	for _, id := range enabled {
		i := slices.IndexFunc(found, func(f plugin.Found) bool { return f.ID == id })
		if i < 0 {
			a.plugins.faults[id] = errors.New("it is not installed; see `chela plugins install`")
			continue
		}
		settings, err := codec.Marshal(c.Entries[id].Config)
		a.plugins.faults[id] = cmp.Or(found[i].Err, err, found[i].CheckConfig(settings))
		if a.plugins.faults[id] != nil {
			continue
		}
		a.Config.Skills.Load.ExtraDirs = append(a.Config.Skills.Load.ExtraDirs, found[i].SkillDirs...)
		if m := found[i]; m.Entry != "" {
			o.Specs = append(o.Specs, plugin.Spec{ID: id, Dir: m.Dir, Entry: m.Entry, Hooks: m.Hooks, Config: settings})
		}
	}
	for _, name := range []string{"PATH", "HOME", "LANG", "TZ", "TMPDIR", "SYSTEMROOT"} {
		o.Env = append(o.Env, name+"="+a.Config.Vars.Get(name))
	}
	o.Env = slices.DeleteFunc(o.Env, func(pair string) bool { return pair[len(pair)-1] == '=' })
	for name, value := range c.Env {
		o.Env = append(o.Env, name+"="+string(value))
	}
	var err error
	o.Config, err = codec.Marshal(a.Config.At(""))
	if err != nil || len(o.Specs) == 0 {
		return errors.Join(err, a.watchPluginFaults())
	}
	a.plugins.host = keep(a, "plugins", []any{c, found, o.Agent, o.Workspace}, func() (*plugin.Host, func() error) {
		host := plugin.Start(o)
		return host, host.Close
	})
	a.plugins.catalog = a.plugins.host.Catalog()
	return a.watchPluginFaults()
}

// watchPluginFaults reports them, and refuses all calls while a plugin that guards them
// has not loaded.
func (a *App) watchPluginFaults() error {
	a.checks = append(a.checks, func() (problems []string) {
		for _, p := range a.pluginStatus() {
			if p.Error != "" {
				problems = append(problems, fmt.Sprintf("the plugin %s: %s", p.ID, p.Error))
			}
		}
		return problems
	})
	known, err := guardingPlugins.Get(a.db.Reader)
	guarding := map[string]bool{}
	for _, id := range a.enabledPlugins() {
		if i := slices.IndexFunc(a.plugins.catalog, func(c plugin.Catalog) bool { return c.ID == id && c.Error == "" }); i >= 0 {
			guarding[id] = a.plugins.catalog[i].Guards()
		} else if guarding[id] = known[id]; known[id] {
			a.wrappers = append(a.wrappers, refuseTools(fmt.Errorf("the plugin %s guards tool calls, and has not loaded; the owner can mend or disable it", id)))
		}
	}
	if err != nil || maps.Equal(known, guarding) {
		return err
	}
	return a.db.Update(func(tx *store.Tx) error { return guardingPlugins.Set(tx, guarding) })
}

func refuseTools(why error) func(turn.Handler) turn.Handler {
	return func(next turn.Handler) turn.Handler {
		return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
			t.Guards = append(t.Guards, func(string, codec.Raw) error { return why })
			return next(ctx, t)
		}
	}
}

// addPlugins adds what the plugins have registered. A fault of one costs only that part.
func (a *App) addPlugins() error {
	host := a.plugins.host
	if host == nil {
		return nil
	}
	a.wrappers = append(a.wrappers, host.Middleware(a.db.Reader))
	store.Delivered.Listen(a.db, func(to chat.Address) { host.Sent(to.Chat) })
	store.SessionChanged.Listen(a.db, func(change store.SessionChange) {
		if change.Reason == "reset" {
			host.Reset(change.Key)
		}
	})
	for _, c := range a.plugins.catalog {
		tools, err := host.Tools(c)
		tools = slices.DeleteFunc(tools, func(t *tool.Tool) bool {
			taken := slices.ContainsFunc(a.tools, func(own *tool.Tool) bool { return tool.Canonical(own.Name) == tool.Canonical(t.Name) })
			if taken {
				err = errors.Join(err, fmt.Errorf("its tool %s has the name of a built-in one", t.Name))
			}
			return taken
		})
		set, setErr := gate.NewSet(tools...)
		a.toolSources = append(a.toolSources, func(*turn.Turn) *gate.Set { return set })
		for _, command := range host.Commands(c) {
			err = errors.Join(err, a.addSlowCommand(command))
		}
		for _, ch := range c.Channels {
			settings := channel.NewConfig()
			if own, ok := a.Config.Plugins.Channels[ch.ID]; ok {
				settings = &own
			}
			err = errors.Join(err, plugin.CheckID(ch.ID))
			if plugin.CheckID(ch.ID) == nil {
				err = errors.Join(err, a.addOwnChannel(OwnChannel{ch.ID, settings, host.Channel(c.ID, ch.ID, ch.MaxLength)}))
			}
		}
		a.httpRoutes["/plugins/"+c.ID+"/"] = host.Routes(c, func(r *http.Request) bool {
			caller, err := a.api.Login(r.RemoteAddr, gateway.Bearer(r))
			return err == nil && caller.Role == turn.Owner && caller.Need(rpc.Admin) == nil
		})
		a.plugins.faults[c.ID] = errors.Join(err, setErr)
	}
	return nil
}

// addPluginMethods follows the built-in ones, whose names it must not take.
func (a *App) addPluginMethods() error {
	for _, c := range a.plugins.catalog {
		for _, name := range c.Methods {
			if _, taken := a.methods[name]; taken {
				a.plugins.faults[c.ID] = errors.Join(a.plugins.faults[c.ID], fmt.Errorf("its method %s has the name of another", name))
				continue
			}
			rpc.Method[codec.Raw, codec.Raw]{Name: name, Summary: "Of the plugin " + c.ID}.Serve(a.methods, func(ctx context.Context, _ rpc.Caller, params codec.Raw) (codec.Raw, error) {
				return a.plugins.host.Method(ctx, c.ID, name, params)
			})
		}
	}
	return nil
}

func (a *App) servePlugins() error {
	if a.plugins.host != nil && a.Serve {
		a.plugins.host.Serve(a.plugins.catalog)
	}
	return nil
}
