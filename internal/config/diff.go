package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/lazy"
)

// A leaf is one value in force, as a person may see it.
type leaf struct {
	text string
	// digest tells two secrets apart.
	digest string
	// written says that the value is no default.
	written bool
}

const notSet = "not set"

// Diff lists the values that differ between two configs, as "key: before → after". It goes by
// what would be in force, so it also shows what follows from includes and inherited keys.
func Diff(before, after *Config) []string {
	old, fresh := before.leaves(), after.leaves()
	paths := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(fresh))
	slices.Sort(paths)
	var lines, defaults []string
	for _, path := range slices.Compact(paths) {
		a, b := old[path], fresh[path]
		from, to := cmp.Or(a.text, notSet), cmp.Or(b.text, notSet)
		line := fmt.Sprintf("%s: %s → %s", path, from, to)
		switch {
		case a.digest == b.digest || from == notSet && to == notSet:
		case a.digest != "" && b.digest != "", a.written, b.written:
			lines = append(lines, line)
		default:
			defaults = append(defaults, line)
		}
	}
	if len(lines) == 0 {
		// A section that comes or goes empty shows only in its defaults.
		return defaults
	}
	return lines
}

// Listed returns the values in force at a key and below it, as "key: value", without secrets.
func (c *Config) Listed(key string) (lines []string, err error) {
	if _, err := c.Get(key); err != nil {
		return nil, err
	}
	all := c.leaves()
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if isWithin(SplitPath(path), SplitPath(key)) {
			lines = append(lines, path+": "+all[path].text)
		}
	}
	return lines, nil
}

func (c *Config) leaves() map[string]leaf {
	all := map[string]leaf{}
	var walk func(v reflect.Value, path string)
	walk = func(v reflect.Value, path string) {
		switch t := v.Type(); {
		case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
			if !v.IsNil() {
				walk(v.Elem(), path)
			}
		case t.Kind() == reflect.Struct && !isText(t):
			_, fields := keys(t)
			for name, field := range fields {
				walk(v.FieldByIndex(field.Index), join(path, name))
			}
		case t.Kind() == reflect.Map:
			for key, value := range v.Seq2() {
				walk(value, joinQuoted(path, key.String()))
			}
		case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.String:
			for i := range v.Len() {
				walk(v.Index(i), fmt.Sprintf("%s[%d]", path, i))
			}
		default:
			all[path] = c.leafOf(v, path)
		}
	}
	walk(reflect.ValueOf(c), "")
	return all
}

// joinQuoted writes a key so that [SplitPath] reads it back.
func joinQuoted(path, key string) string {
	if strings.ContainsAny(key, ".[") {
		return fmt.Sprintf("%s[%q]", path, key)
	}
	return join(path, key)
}

var quotedKey = lazy.Regexp(`\["([^"]*)"\]`)

func (c *Config) leafOf(v reflect.Value, path string) leaf {
	// The decoder's paths quote no key.
	path = quotedKey().ReplaceAllString(path, ".$1")
	l := leaf{digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", v))), written: c.Digests[path] != "" || c.Digests[path+"[0]"] != ""}
	if v.Kind() != reflect.Slice {
		l.text = c.scalarText(v, path)
		return l
	}
	var items []string
	for i := range v.Len() {
		items = append(items, c.scalarText(v.Index(i), fmt.Sprintf("%s[%d]", path, i)))
	}
	l.text = "[" + strings.Join(items, ", ") + "]"
	if len(items) == 0 {
		l.digest = "empty"
	}
	return l
}

func (c *Config) scalarText(v reflect.Value, path string) string {
	if v.Kind() == reflect.String && v.String() == "" {
		return notSet
	}
	isHidden := hidden(v.Type(), path) && isSecretValue(path, v.String()) || v.Kind() == reflect.String && namesSecret().MatchString(path) && slices.Contains(c.Secrets, v.String())
	if i := slices.IndexFunc(c.References, func(r Reference) bool { return r.Path == path }); i >= 0 {
		if text := c.References[i].Text; !isHidden || onlyNames(text) {
			return json5.Quote(text)
		}
	}
	if isHidden || hidden(v.Type(), path) && slices.Contains(c.Secrets, v.String()) {
		return "(a secret)"
	} else if v.Kind() == reflect.String {
		return json5.Quote(v.String())
	}
	data, _ := codec.Marshal(plain(v, "")) // A plain value holds only JSON's types.
	return string(data)
}
