package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// A Replacement is one value of chela.json before and after a change, as JSON5. Empty means
// that the key is not written. Neither holds a secret, so both may be stored.
type Replacement struct {
	Path   []string `json:"path"`
	Before string   `json:"before,omitzero"`
	After  string   `json:"after,omitzero"`
	// Depth is how many of the objects on the path were there at first. The others go with the value.
	Depth int `json:"depth"`
}

func (r Replacement) idle() bool { return sameValue(r.Before, r.After) }

// Edits are a change that is planned now and made later, or taken back. No path lies within another.
type Edits []Replacement

// Reversed returns the edits that take these back.
func (e Edits) Reversed() Edits {
	reversed := slices.Clone(e)
	for i, r := range e {
		reversed[i].Before, reversed[i].After = r.After, r.Before
	}
	return reversed
}

// ErrChangedSince refuses edits whose keys no longer have the values that they were planned for.
var ErrChangedSince = errors.New("it has been changed since")

func (c *Config) ownText() (string, error) {
	text, err := textfile.Read(filepath.Join(c.Home, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// Plan returns the edits that changes come to. It writes nothing.
func (c *Config) Plan(changes ...Change) (edits Edits, err error) {
	before, err := c.storableText()
	if err != nil {
		return nil, err
	}
	after, err := Apply(before, changes...)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		path, depth := anchor(before, change.Path)
		if !slices.ContainsFunc(edits, func(r Replacement) bool { return isWithin(path, r.Path) }) {
			edits = append(edits, Replacement{path, literalAt(before, path), literalAt(after, path), depth})
		}
	}
	return slices.DeleteFunc(edits, Replacement.idle), nil
}

func isWithin(path, outer []string) bool {
	return len(path) >= len(outer) && slices.Equal(path[:len(outer)], outer)
}

// anchor shortens a path to the value that a change of it replaces as a whole: a list, whose
// items move, or a text that gives way to an object. It also counts the objects on the way.
func anchor(text string, path []string) (_ []string, depth int) {
	node, _ := json5.Parse(FileName, text) // The caller has parsed it before.
	for i, name := range path {
		if node = node.Get(name); node == nil {
			return path, i
		} else if node.Kind != json5.Object {
			return path[:i+1], i
		}
	}
	return path, len(path) - 1
}

// nodeAt returns nil if a text does not parse, or has no such key.
func nodeAt(text string, path []string) *json5.Node {
	node, _ := json5.Parse(FileName, text)
	for _, name := range path {
		if node != nil {
			node = node.Get(name)
		}
	}
	return node
}

func literalAt(text string, path []string) string {
	if node := nodeAt(text, path); node != nil {
		return text[node.Start:node.End]
	}
	return ""
}

// Adding returns the change that adds a text to a list, and keeps the comments in it.
func (c *Config) Adding(item string, path ...string) (Change, error) {
	text, err := c.storableText()
	if list := nodeAt(text, path); list != nil && len(list.Items) > 0 {
		end := list.Items[len(list.Items)-1].End
		return Change{path, text[list.Start:end] + ", " + json5.Quote(item) + text[end:list.End]}, err
	}
	return Change{path, "[" + json5.Quote(item) + "]"}, err
}

// Made reports whether chela.json is as the edits would leave it.
func (c *Config) Made(edits Edits) (bool, error) {
	text, err := c.ownText()
	return !slices.ContainsFunc(edits, func(r Replacement) bool { return !sameValue(literalAt(text, r.Path), r.After) }), err
}

// applyTo makes the edits that have not been made.
func (e Edits) applyTo(text string) (_ string, err error) {
	if _, err := json5.Parse(FileName, text); err != nil {
		return "", err
	}
	for _, r := range e {
		if now := literalAt(text, r.Path); sameValue(now, r.After) {
			continue
		} else if !sameValue(now, r.Before) {
			return "", ErrChangedSince
		}
		text, err = Apply(text, Change{r.Path, r.After})
		for n := len(r.Path) - 1; err == nil && r.After == "" && n > r.Depth && len(nodeAt(text, r.Path[:n]).Members) == 0; n-- {
			text, err = Apply(text, Change{Path: r.Path[:n]})
		}
		if err != nil {
			return "", err
		}
	}
	return text, nil
}

// Try returns the config that edits would give, with some more variables. It writes nothing,
// and gets no secret from a file or a command that the config in force does not.
func (c *Config) Try(edits Edits, vars setting.Vars) (*Config, error) {
	before, err := c.ownText()
	if err != nil {
		return nil, err
	}
	after, err := edits.applyTo(before)
	if err != nil {
		return nil, err
	}
	s := &source{home: c.Home, files: map[string]string{filepath.Join(c.Home, FileName): cmp.Or(after, "{}")}, inForce: c}
	tried, err := s.load(slices.Concat(c.Vars.Environ(), edits.setAside(before).Environ(), vars.Environ()))
	if err != nil {
		return nil, err
	}
	if faults := tried.UnknownRoles(); len(faults) > 0 {
		return nil, errors.New(strings.Join(faults, "\n"))
	}
	return tried, nil
}

// Enact writes the edits to chela.json, all or none, and the variables to .env.
func (c *Config) Enact(edits Edits, vars setting.Vars) error {
	before, err := c.ownText()
	if err == nil {
		_, err = edits.applyTo(before)
	}
	if err != nil {
		return err
	}
	all := edits.setAside(before)
	maps.Copy(all, vars)
	// The variables come first, so that the config never names one that is unset.
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := SetVar(c.Home, name, all[name]); err != nil {
			return err
		}
	}
	return Revise(c.Home, append(c.Vars.Environ(), all.Environ()...), edits.applyTo)
}

// FreeVariable returns a name for a new secret in .env. That is the given one, unless it has a
// value, which an undo may still need.
func (c *Config) FreeVariable(name string) string { return freeVariable(c.Vars, name) }

func freeVariable(vars setting.Vars, name string) string {
	free, last := name, strings.LastIndexByte(name, '_')
	for n := 2; vars.Get(free) != ""; n++ {
		free = fmt.Sprint(name[:last], "_", n, name[last:])
	}
	return free
}

// IsVariantOf reports whether [Config.FreeVariable] may return a name for another.
func IsVariantOf(name, usual string) bool {
	last := strings.LastIndexByte(usual, '_')
	_, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, usual[:last+1]), usual[last:]))
	return name == usual || err == nil
}

// Overriding returns the variable that wins over whatever the file has at a path, or "".
func (c *Config) Overriding(path []string) string {
	wanted := strings.Split(strings.ToUpper(strings.Join(path, "__")), "__")
	for name, value := range c.Vars {
		rest, ok := strings.CutPrefix(strings.ToUpper(name), overridePrefix)
		if ok && value != "" && isWithin(wanted, strings.Split(rest, "__")) {
			return name
		}
	}
	if nodeAt(c.Vars.Get(OverlayVariable), path) != nil {
		return OverlayVariable
	}
	return ""
}
