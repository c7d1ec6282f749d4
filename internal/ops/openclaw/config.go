package openclaw

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/store"
)

func (im *importer) importConfig(context.Context) error {
	file, existing := filepath.Join(im.Home, config.FileName), &json5.Node{Kind: json5.Object}
	if exists(file) {
		var err error
		if _, err = config.Preview(im.Home, im.vars.all); err == nil {
			existing, err = config.ReadTree(file)
		}
		if err != nil {
			return fmt.Errorf("nothing was imported, because Chela's own config needs repair first:\n%w", err)
		}
	}
	im.translate()
	im.addProfiles()
	if err := im.sift(); err != nil {
		return fmt.Errorf("%s: %w; correct it there, and try again", im.path(configName), err)
	}
	leaves, err := im.pruneImported(im.theirs, nil)
	if err != nil {
		return err
	}
	changes := im.compatibleChanges(im.additions(im.theirs, existing, nil))
	if im.ours, err = config.Preview(im.Home, im.vars.all, changes...); err != nil {
		return err
	}
	im.secrets.Add(im.ours.Secrets...)
	if err := im.writeVariables(changes); err != nil {
		return err
	}
	if len(changes) > 0 && !im.Options.DryRun {
		if err := config.Edit(im.Home, changes...); err != nil {
			return err
		}
	}
	return im.db.Update(func(tx *store.Tx) (err error) {
		for _, leaf := range leaves {
			if slices.ContainsFunc(changes, func(c config.Change) bool {
				return len(c.Path) <= len(leaf) && slices.Equal(c.Path, leaf[:len(c.Path)])
			}) {
				im.Settings++
				err = errors.Join(err, importedMarker("setting", strings.Join(leaf, ".")).Set(tx, true))
			}
		}
		return err
	})
}

// sift asks Chela's schema which settings can stay.
func (im *importer) sift() error {
	limits := regexp.MustCompile(`(?i)allow|deny|policy|security|^ask$|^users$|^sandbox$|^tools(BySender)?$|^exec$`)
	var lifted []string
	var tokenless [][]string
	err := config.Sieve{
		Vars: im.vars.all,
		Secret: func(path []string, value *json5.Node) (string, error) {
			reference, err := im.hide(path, value)
			if err != nil && path[0] == "channels" {
				tokenless = append(tokenless, path[:len(path)-1])
			}
			return reference, err
		},
		Drop: func(path []string, why string) {
			key, name := path[len(path)-1], strings.Join(path, ".")
			im.skip("config: "+name, "%s", why)
			if limits.MatchString(key) || key == "enabled" && path[0] == "channels" {
				lifted = append(lifted, name)
			}
		},
	}.Sift(im.theirs)
	// An enabled account without a token would stop the gateway from starting.
	for _, path := range tokenless {
		if account := at(im.theirs, path...); account != nil {
			put(account, boolean("false"), "enabled")
			im.warn("%s is turned off, since it lacks a token. Give it one, and set its `enabled` to true.", strings.Join(path, "."))
		}
	}
	if len(lifted) > 0 {
		im.warn("These settings may have limited who can do what, and do not hold in Chela: %s. Compare docs/security.md before you start.", strings.Join(lifted, ", "))
	}
	return err
}

// pruneImported takes out the settings that an earlier run has written, and returns the paths of the rest.
func (im *importer) pruneImported(object *json5.Node, path []string) (leaves [][]string, err error) {
	object.Members = slices.DeleteFunc(object.Members, func(m json5.Member) bool {
		here := append(slices.Clone(path), m.Key)
		if len(m.Value.Members) > 0 {
			below, belowErr := im.pruneImported(m.Value, here)
			leaves, err = append(leaves, below...), errors.Join(err, belowErr)
			return len(below) == 0
		}
		done, readErr := importedMarker("setting", strings.Join(here, ".")).Get(im.db.Reader)
		err = errors.Join(err, readErr)
		if !done {
			leaves = append(leaves, here)
		}
		return done
	})
	return leaves, err
}

// additions returns the changes that add to ours what only theirs has.
func (im *importer) additions(theirs, ours *json5.Node, path []string) (changes []config.Change) {
	for _, m := range theirs.Members {
		here := append(slices.Clone(path), m.Key)
		switch own := ours.Get(m.Key); {
		case own == nil:
			changes = append(changes, config.Change{Path: here, Literal: json5.Format(m.Value, strings.Repeat("  ", len(here)))})
		case own.Kind == json5.Object && m.Value.Kind == json5.Object:
			changes = append(changes, im.additions(m.Value, own, here)...)
		case json5.Format(own, "") != json5.Format(m.Value, ""):
			im.skip("config: "+strings.Join(here, "."), "chela.json already sets it; remove it there and import again to get OpenClaw's")
		}
	}
	return changes
}

// compatibleChanges returns the changes that agree with what chela.json already says.
func (im *importer) compatibleChanges(changes []config.Change) (kept []config.Change) {
	try := func(changes []config.Change) error {
		_, err := config.Preview(im.Home, im.vars.all, changes...)
		return err
	}
	if try(changes) == nil {
		return changes
	}
	// There are two passes, because a change may depend on a later one.
	for _, last := range []bool{false, true} {
		changes = slices.DeleteFunc(changes, func(c config.Change) bool {
			err := try(append(slices.Clone(kept), c))
			if err == nil {
				kept = append(kept, c)
			} else if last {
				im.skip("config: "+strings.Join(c.Path, "."), "it does not fit with chela.json: %v", err)
			}
			return err == nil
		})
	}
	return kept
}
