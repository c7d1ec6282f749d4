package settings

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/turn"
)

// maxDepth is far above the deepest key of the config.
const maxDepth = 16

func keyPath(key string) ([]string, error) {
	path := config.SplitPath(key)
	if len(path) == 0 || len(path) > maxDepth || slices.Contains(path, "") {
		return nil, errors.New("give the config key as name, such as budget.dailyUsd; the manual tool lists the keys")
	}
	return path, nil
}

func (d *desk) planSet(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	path, err := keyPath(a.Name)
	if err != nil {
		return nil, err
	}
	p := &plan{Action: "Change a setting", Title: "the setting " + a.Name}
	change := config.Change{Path: path, Literal: config.Literal(a.Value)}
	if a.Value == "" && config.IsSecret(path) {
		variable := d.Config().FreeVariable(config.VariableFor("SETTING", a.Name, "SECRET"))
		p.Secret = &wantedSecret{What: "the secret for " + a.Name, Variables: []string{variable}}
		change = config.SetString(referenceFor(path[len(path)-1], variable), path...)
	} else if a.Value == "" {
		return nil, errors.New("give the new value; to go back to the default, use the action unset")
	}
	if err := config.CheckProposed(change); err != nil {
		return nil, err
	}
	return d.withChanges(t, p, change)
}

// referenceFor returns what stands for a variable under a key, which may be the name of a header.
func referenceFor(key, variable string) string {
	if strings.EqualFold(key, "Authorization") {
		return "Bearer ${" + variable + "}"
	}
	return "${" + variable + "}"
}

func (d *desk) planUnset(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	key := cmp.Or(a.Name, a.Value)
	path, err := keyPath(key)
	if err == nil {
		err = config.CheckProposed(config.Change{Path: path})
	}
	if err != nil {
		return nil, err
	}
	return d.withChanges(t, &plan{Action: "Remove a setting", Title: "the setting " + key}, config.Change{Path: path})
}
