package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
)

// Plugins are the enabled plugins of one state of the config.
type Plugins struct {
	// SkillDirs holds the folders of their skills.
	SkillDirs []string

	env    *feature.Env
	config Config
	// host is nil unless a plugin with code is enabled.
	host    *Host
	catalog []Catalog
	// faults holds what is wrong with each plugin, as far as it was found here.
	faults map[string]error
	// unguarded is why no tool may run, while a plugin that guards calls has not loaded.
	unguarded error
	// restarts counts the restarts that were asked for, and rebuild carries one out.
	restarts *atomic.Int64
	rebuild  func() error
}

// guardingPlugins are those that had a guard hook when they last loaded.
const guardingPlugins = store.State[map[string]bool]("guarding plugins")

// Load starts the enabled plugins, unless they run already with the same settings. wholeConfig
// returns what they see of Chela's config. Of the options, the caller sets Model, Changed and Rebuild.
func Load(env *feature.Env, c Config, wholeConfig func() any, o Options) (p *Plugins, err error) {
	p = &Plugins{env: env, config: c, faults: map[string]error{}, rebuild: o.Rebuild}
	p.restarts = feature.Reuse(env, "restarts of the plugins", nil, func() (*atomic.Int64, func() error) { return new(atomic.Int64), nil })
	if len(c.enabled()) == 0 {
		return p, nil
	}
	found := c.Find(env.Host)
	o.Specs = p.specs(found)
	if len(o.Specs) > 0 {
		o.Log, o.Home, o.Node, o.Agent, o.Workspace = env.Log, env.Home, c.Node, env.Agents[0].ID, env.Agents[0].Workspace
		o.Env, o.HookTimeout = c.environ(env.Vars), time.Duration(c.HookTimeoutMs)*time.Millisecond
		if o.Config, err = codec.Marshal(wholeConfig()); err != nil {
			return nil, err
		}
		p.host = feature.Reuse(env, "plugins", []any{c, found, o.Agent, o.Workspace, p.restarts.Load()}, func() (*Host, func() error) {
			host := Start(o)
			return host, host.Close
		})
		p.catalog = p.host.Catalog()
	}
	return p, p.rememberGuards()
}

// specs returns the enabled plugins that have code, and notes the skills and the faults of all.
func (p *Plugins) specs(found []Found) (specs []Spec) {
	for _, id := range p.config.enabled() {
		i := slices.IndexFunc(found, func(f Found) bool { return f.ID == id })
		if i < 0 {
			p.faults[id] = errors.New("it is not installed; see `chela plugins install`")
			continue
		}
		f := found[i]
		settings, err := codec.Marshal(p.config.Entries[id].Config)
		p.faults[id] = cmp.Or(f.Err, err, f.CheckConfig(settings))
		if p.faults[id] != nil {
			continue
		}
		p.SkillDirs = append(p.SkillDirs, f.SkillDirs...)
		if f.Entry != "" {
			specs = append(specs, Spec{ID: id, Dir: f.Dir, Entry: f.Entry, Hooks: f.Hooks, Config: settings})
		}
	}
	return specs
}

// rememberGuards records which plugins guard tool calls, and notices one that did and is down.
func (p *Plugins) rememberGuards() error {
	known, err := guardingPlugins.Get(p.env.DB.Reader)
	guarding := map[string]bool{}
	for _, id := range p.config.enabled() {
		if i := slices.IndexFunc(p.catalog, func(c Catalog) bool { return c.ID == id && c.Error == "" }); i >= 0 {
			guarding[id] = p.catalog[i].Guards()
			continue
		}
		guarding[id] = known[id]
		if known[id] && p.unguarded == nil {
			p.unguarded = fmt.Errorf("the plugin %s guards tool calls, and has not loaded; the owner can mend or disable it", id)
		}
	}
	if err != nil || maps.Equal(known, guarding) {
		return err
	}
	return p.env.DB.Update(func(tx *store.Tx) error { return guardingPlugins.Set(tx, guarding) })
}
