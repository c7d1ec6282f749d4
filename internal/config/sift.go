package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// ReadTree parses a config file with all that it includes, and judges nothing.
func ReadTree(file string) (*json5.Node, error) {
	return readTree(&source{home: filepath.Dir(file), files: map[string]string{}}, []string{file}, reflect.TypeFor[Config]())
}

// A Sieve takes out of another program's config all that the schema would refuse.
type Sieve struct {
	Vars setting.Vars
	// Secret returns the string to write in place of a secret, and may add to Vars.
	Secret func(path []string, value *json5.Node) (string, error)
	// Drop is told of each key that is taken out.
	Drop func(path []string, why string)
}

// Sift changes root so that it loads.
func (s Sieve) Sift(root *json5.Node) error { return s.sift(root, reflect.TypeFor[Config](), nil, "") }

func (s Sieve) sift(n *json5.Node, t reflect.Type, path []string, tag reflect.StructTag) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	keep := func(key string, child *json5.Node, t reflect.Type, tag reflect.StructTag) bool {
		at, err := append(slices.Clone(path), key), errors.New("Chela has no such setting") //nolint:staticcheck // The message begins with a proper name.
		if t != nil {
			err = s.sift(child, t, at, tag)
		}
		if err != nil {
			s.Drop(at, err.Error())
		}
		return err == nil
	}
	switch free := t.Kind() == reflect.Interface; {
	case n.Kind == json5.Null:
	case t == reflect.TypeFor[setting.Secret]():
		text, err := s.Secret(path, n)
		*n = json5.Node{Kind: json5.String, Text: text}
		if err != nil {
			return err
		}
	case n.Kind == json5.Object && (free || kindOf(t) == json5.Object):
		n.Members = slices.DeleteFunc(n.Members, func(m json5.Member) bool {
			member, tag := memberType(t, tag, m)
			hadKeys := len(m.Value.Members) > 0
			// A section that has lost all its keys says nothing any more.
			return !keep(m.Key, m.Value, member, tag) || hadKeys && m.Value.Kind == json5.Object && len(m.Value.Members) == 0 && t.Kind() == reflect.Struct && member.Kind() == reflect.Struct
		})
	case n.Kind == json5.Array && (free || t.Kind() == reflect.Slice):
		item, i := t, -1
		if !free {
			item = t.Elem()
		}
		n.Items = slices.DeleteFunc(n.Items, func(child *json5.Node) bool {
			i++
			return !keep(strconv.Itoa(i), child, item, tag)
		})
	}
	return s.resolveConflicts(n, t, path, tag)
}

// memberType returns the type of an object's member, or nil if there is no such key.
func memberType(t reflect.Type, tag reflect.StructTag, m json5.Member) (reflect.Type, reflect.StructTag) {
	if t.Kind() == reflect.Struct {
		_, fields := keys(t)
		return fields[m.Key].Type, fields[m.Key].Tag
	}
	if t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if free := t.Kind() == reflect.Interface || t.Kind() == reflect.String; free && m.Value.Kind == json5.String && namesSecret().MatchString(m.Key) {
		return reflect.TypeFor[setting.Secret](), tag
	}
	return t, tag
}

// resolveConflicts validates a value whose parts are valid. If keys of an object contradict each
// other, it drops the smallest one that resolves the conflict.
func (s Sieve) resolveConflicts(n *json5.Node, t reflect.Type, path []string, tag reflect.StructTag) error {
	validate := func(n *json5.Node) error {
		d := &decoder{config: &Config{Host: setting.Host{Vars: s.Vars}, Digests: map[string]string{}}}
		d.fresh(n, t, "", tag)
		if len(d.problems) > 0 {
			return errors.Unwrap(d.problems[0])
		}
		return nil
	}
	err := validate(n)
	if err == nil {
		return nil
	}
	size := func(m json5.Member) int { return m.Value.End - m.Value.Start }
	for _, m := range slices.SortedStableFunc(slices.Values(n.Members), func(a, b json5.Member) int { return cmp.Compare(size(a), size(b)) }) {
		rest := slices.DeleteFunc(slices.Clone(n.Members), func(other json5.Member) bool { return other.Key == m.Key })
		if kindOf(t) == json5.Object && validate(&json5.Node{Kind: json5.Object, Members: rest}) == nil {
			n.Members = rest
			s.Drop(append(slices.Clone(path), m.Key), err.Error())
			return nil
		}
	}
	return err
}

// Preview returns the config that a home would have after changes, and writes nothing.
func Preview(home string, vars setting.Vars, changes ...Change) (*Config, error) {
	text, err := textfile.Read(filepath.Join(home, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err == nil {
		text, err = Apply(text, changes...)
	}
	if err != nil {
		return nil, err
	}
	var environ []string
	for name, value := range vars {
		environ = append(environ, name+"="+value)
	}
	return Check(home, environ, text)
}

// ReadVars returns the variables of environ over those of a folder's .env.
func ReadVars(environ []string, dir string) (setting.Vars, error) {
	return readVars(environ, filepath.Join(dir, EnvName), textfile.Read)
}
