package config

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
)

// Revise replaces a home's chela.json with what edit makes of it, if that would load.
// A config that was faulty before may stay so in other places, or it could not be
// mended one key at a time. Masks are put back first.
func Revise(home string, environ []string, edit func(text string) (string, error)) error {
	return rewrite(filepath.Join(home, FileName), func(before string) (string, error) {
		after, _, err := revised(home, environ, before, edit)
		return after, err
	})
}

// revised returns the text that [Revise] would write, and its config unless it is still faulty.
func revised(home string, environ []string, before string, edit func(string) (string, error)) (string, *Config, error) {
	after, err := edit(before)
	if err == nil {
		after, err = Unmasked(after, before)
	}
	if err != nil {
		return "", nil, err
	}
	loaded, err := Check(home, environ, after)
	if err != nil {
		_, known := Check(home, environ, before)
		if old := faults(known); len(faults(err)) < len(old) && !slices.ContainsFunc(faults(err), func(f string) bool { return !slices.Contains(old, f) }) {
			return after, nil, nil
		}
	}
	return after, loaded, err
}

// faults lists the problems of a load without their lines, which an edit moves.
func faults(err error) (found []string) {
	if err == nil {
		return nil
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		_, fault, _ := strings.Cut(line, ": ")
		found = append(found, fault)
	}
	return found
}

// Patch returns the changes that a merge patch asks of text: objects merge, null
// removes, and anything else replaces.
func Patch(text, patch string) (changes []Change, err error) {
	root, err := json5.Parse("the patch", patch)
	existing, textErr := json5.Parse(FileName, text)
	if err = errors.Join(err, textErr); err != nil {
		return nil, err
	} else if root.Kind != json5.Object {
		return nil, errors.New("a patch must be an object")
	}
	var walk func(n, old *json5.Node, path []string)
	walk = func(n, old *json5.Node, path []string) {
		old = longhand(old, typeAt(path))
		switch {
		case n.Kind == json5.Null && old == nil:
		case n.Kind == json5.Null:
			changes = append(changes, Change{Path: path})
		case n.Kind == json5.Object && (old == nil && len(n.Members) > 0 || old != nil && old.Kind == json5.Object):
			for _, m := range n.Members {
				walk(m.Value, old.At([]string{m.Key}), append(slices.Clone(path), m.Key))
			}
		default:
			changes = append(changes, Change{path, patch[n.Start:n.End]})
		}
	}
	walk(root, existing, nil)
	return changes, nil
}
