package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Editor is the one way in which methods change the config. It checks a change, keeps its
// secrets in .env, puts it in force or takes it back, and has the audit log name its author.
type Editor struct {
	Config *Config
	Redact func(string) string
	// Apply puts the files in force, and returns the keys that wait for a restart.
	Apply func() ([]string, error)
	// KnowsModel reports whether the running gateway has a model, which a program may have added.
	KnowsModel func(name string) bool
	Authors    *Authors
}

// Authors knows who is changing the config just now. It outlasts a reload.
type Authors struct {
	one     sync.Mutex
	current atomic.Pointer[author]
}

type author struct{ who, from string }

// Begin has changes put down to someone until end is called. Other authors wait until then.
func (a *Authors) Begin(who, from string) (end func()) {
	a.one.Lock()
	a.current.Store(&author{who, from})
	return func() {
		a.current.Store(nil)
		a.one.Unlock()
	}
}

func (a *Authors) beginCall(caller rpc.Caller) (end func()) {
	from := "through the API, with the gateway's token"
	switch name := store.TokenName(caller.Token); {
	case strings.HasPrefix(name, "dashboard-"):
		from = "from the dashboard, signed in as " + name
	case name != "":
		from = "through the API, with the token " + name
	case caller.Device != "":
		from = "from the device " + caller.Device
	}
	return a.Begin(caller.User(), from)
}

func (e Editor) path() string { return filepath.Join(e.Config.Home, FileName) }

// Trial returns the config that changes would give. It writes nothing.
func (e Editor) Trial(changes ...Change) (*Config, error) {
	text, err := e.Config.ownText()
	if err == nil {
		text, err = Apply(text, changes...)
	}
	if err != nil {
		return nil, err
	}
	return Check(e.Config.Home, e.Config.Vars.Environ(), text)
}

// Unsetting returns the changes that remove those of some keys that chela.json itself has.
func (e Editor) Unsetting(paths ...[]string) (changes []Change) {
	text, _ := e.Config.ownText() // The change that follows reports a file that cannot be read.
	for _, path := range paths {
		if nodeAt(text, path) != nil {
			changes = append(changes, Change{Path: path})
		}
	}
	return changes
}

// Change makes changes in a caller's name.
func (e Editor) Change(caller rpc.Caller, changes ...Change) (Applied, error) {
	return e.revise(caller, func(text string) (string, error) { return Apply(text, changes...) })
}

func (e Editor) revise(caller rpc.Caller, edit func(text string) (string, error)) (Applied, error) {
	defer e.Authors.beginCall(caller)()
	home, environ := e.Config.Home, e.Config.Vars.Environ()
	var before string
	err := rewrite(e.path(), func(text string) (string, error) {
		before = text
		after, loaded, err := revised(home, environ, text, edit)
		if err == nil && loaded != nil {
			err = e.checkModels(loaded)
		}
		if err != nil {
			return "", err
		}
		return moveSecrets(home, environ, after, before)
	})
	if err != nil {
		return Applied{}, turn.Notice(e.Redact(err.Error()))
	}
	return e.applyOrRestore(before)
}

// checkModels refuses a newly named model whose provider is unknown or lacks its key.
func (e Editor) checkModels(after *Config) error {
	named := e.Config.namedModels()
	for _, name := range after.namedModels() {
		if name == "" || slices.Contains(named, name) {
			continue
		}
		if err := after.CheckModel(name); err != nil && !e.KnowsModel(name) {
			return fmt.Errorf("the model %s cannot be used, so nothing was saved: %w", name, err)
		}
	}
	return nil
}

// moveSecrets writes the secrets that are new in a text to .env, and returns the text with their
// variables in their place. The caller holds the config's lock.
func moveSecrets(home string, environ []string, text, before string) (string, error) {
	old := map[string]bool{}
	// All of the secrets of a file that did not parse count as new.
	_, _ = replaceSecrets(before, func(_ string, n *json5.Node) string {
		old[n.Text] = true
		return ""
	})
	vars, failure := readVars(environ, filepath.Join(home, EnvName), textfile.Read)
	moved, err := replaceSecrets(text, func(path string, n *json5.Node) string {
		if failure != nil || old[n.Text] || strings.Contains(n.Text, "${") || !isWorthMoving(path, n) {
			return text[n.Start:n.End]
		}
		name := freeVariable(vars, VariableFor(path, "SECRET"))
		vars[name], failure = n.Text, replaceFile(filepath.Join(home, EnvName), settingVar(home, name, n.Text))
		return json5.Quote("${" + name + "}")
	})
	return moved, errors.Join(failure, err)
}

func (e Editor) applyOrRestore(before string) (Applied, error) {
	applied, err := e.apply()
	if err != nil { // Otherwise the next start would fail.
		err = errors.Join(err, rewrite(e.path(), func(string) (string, error) { return before, nil }))
		_, _ = e.Apply() // This only clears the problem.
	}
	return applied, err
}

func (e Editor) apply() (Applied, error) {
	waiting, err := e.Apply()
	if err != nil {
		return Applied{}, turn.Notice(err.Error())
	}
	return Applied{OK: true, Path: e.path(), NeedsRestart: waiting}, nil
}
