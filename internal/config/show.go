package config

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/suggest"
)

// Mask stands for a secret wherever the config is shown. It is the text that
// OpenClaw's clients know to send back unchanged.
const Mask = "__OPENCLAW_REDACTED__"

// SplitPath reads a key such as `agents.list[0].model` or `models["a.b"].alias`.
func SplitPath(key string) (path []string) {
	for key != "" {
		name, rest := key, ""
		if inner, ok := strings.CutPrefix(key, "["); ok {
			name, rest, _ = strings.Cut(inner, "]")
			name = strings.Trim(name, `"'`)
		} else if i := strings.IndexAny(key, ".["); i >= 0 {
			name, rest = key[:i], key[i:]
		}
		path, key = append(path, name), strings.TrimPrefix(rest, ".")
	}
	return path
}

// At returns the value in force at a key, with secrets masked, or nil.
func (c *Config) At(key string) any {
	value, _ := c.Get(key)
	return value
}

// A Reference is a text that names a variable, as it is written at a path.
type Reference struct{ Path, Text string }

// Unexpanded is the whole of [Config.At], with variables named and not filled in, since
// one may hold a secret wherever it stands.
func (c *Config) Unexpanded() any {
	written := map[string]string{}
	for _, r := range c.References {
		written[r.Path] = r.Text
	}
	var restore func(value any, path string) any
	restore = func(value any, path string) any {
		switch inner := value.(type) {
		case map[string]any:
			for name := range inner {
				inner[name] = restore(inner[name], join(path, name))
			}
		case []any:
			for i := range inner {
				inner[i] = restore(inner[i], fmt.Sprintf("%s[%d]", path, i))
			}
		default:
			if text, ok := written[path]; ok && value != any(Mask) {
				return text
			}
		}
		return value
	}
	return restore(c.At(""), "")
}

// Get is [Config.At] with the reason for a missing value.
func (c *Config) Get(key string) (any, error) {
	v, err := c.valueAt(SplitPath(key))
	if err != nil {
		return nil, err
	} else if !v.IsValid() {
		return nil, fmt.Errorf("%s is not set", key)
	}
	return plain(v, strings.Join(SplitPath(key), ".")), nil
}

// valueAt returns no valid value for a key that exists and is not set.
func (c *Config) valueAt(path []string) (reflect.Value, error) {
	v := reflect.ValueOf(c).Elem()
	for _, name := range path {
		if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		switch i, err := strconv.Atoi(name); {
		case v.Kind() == reflect.Struct:
			names, fields := keys(v.Type())
			if _, ok := fields[name]; !ok {
				return v, fmt.Errorf("%s: unknown key; %s", name, suggest.Choice(name, names))
			}
			v = v.FieldByIndex(fields[name].Index)
		case v.Kind() == reflect.Map:
			v = v.MapIndex(reflect.ValueOf(name).Convert(v.Type().Key()))
		case v.Kind() == reflect.Slice && err == nil && i >= 0 && i < v.Len():
			v = v.Index(i)
		default:
			v = reflect.Value{}
		}
		if !v.IsValid() {
			break
		}
	}
	return v, nil
}

// hidden reports whether the text of a type at a path is a secret.
func hidden(t reflect.Type, path string) bool {
	return t == reflect.TypeFor[setting.Secret]() || strings.HasPrefix(path, "env.") || t.Kind() == reflect.Interface && namesSecret().MatchString(path)
}

// plain returns a value as it could be written, of no fixed shape.
func plain(v reflect.Value, path string) any {
	members := map[string]any{}
	switch t := v.Type(); {
	case hidden(t, path) && t.Kind() != reflect.Map && !v.IsZero():
		return Mask
	case t == reflect.TypeFor[setting.Duration]():
		return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(v.Int()).String())
	case t == reflect.TypeFor[setting.TimeOfDay]():
		return fmt.Sprintf("%02d:%02d", v.Int()/60, v.Int()%60)
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
		if v.IsNil() {
			return nil
		}
		return plain(v.Elem(), path)
	case t.Kind() == reflect.Slice:
		items := []any{}
		for i := range v.Len() {
			items = append(items, plain(v.Index(i), join(path, strconv.Itoa(i))))
		}
		return items
	case t.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			members[key.String()] = plain(value, join(path, key.String()))
		}
	case t.Kind() == reflect.Struct && !isText(t):
		_, fields := keys(t)
		for name, field := range fields {
			members[name] = plain(v.FieldByIndex(field.Index), join(path, name))
		}
	default:
		return v.Interface()
	}
	return members
}

// eachWrittenSecret calls f for every secret that is written out in a parsed file.
func eachWrittenSecret(n *json5.Node, t reflect.Type, path string, f func(path string, n *json5.Node)) {
	if (n.Kind == json5.String || n.Kind == json5.Number) && hidden(t, path) && n.Text != "" && reference().FindString(n.Text) != n.Text {
		f(path, n)
	}
	for i, item := range n.Items {
		eachWrittenSecret(item, typeBelow(t, ""), join(path, strconv.Itoa(i)), f)
	}
	for _, m := range n.Members {
		eachWrittenSecret(m.Value, typeBelow(t, m.Key), join(path, m.Key), f)
	}
}

// replaceSecrets returns the text of a chela.json with each secret's literal passed through f.
func replaceSecrets(text string, f func(path string, n *json5.Node) string) (string, error) {
	root, err := json5.Parse(FileName, text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	done := 0
	eachWrittenSecret(root, reflect.TypeFor[Config](), "", func(path string, n *json5.Node) {
		out.WriteString(text[done:n.Start] + f(path, n))
		done = n.End
	})
	return out.String() + text[done:], nil
}

// Masked returns the text of a chela.json without its secrets.
func Masked(text string) (string, error) {
	return replaceSecrets(text, func(string, *json5.Node) string { return json5.Quote(Mask) })
}

// Unmasked returns text with each mask replaced by what stands in its place in before.
func Unmasked(text, before string) (string, error) {
	secrets := map[string]string{}
	// A file that does not parse has no secrets to restore.
	_, _ = replaceSecrets(before, func(path string, n *json5.Node) string {
		secrets[path] = before[n.Start:n.End]
		return ""
	})
	text, err := replaceSecrets(text, func(path string, n *json5.Node) string {
		if n.Text == Mask && secrets[path] != "" {
			return secrets[path]
		}
		return text[n.Start:n.End]
	})
	if err == nil && strings.Contains(text, Mask) {
		err = fmt.Errorf("%s stands where the config has no secret to keep; write the secret itself there", Mask)
	}
	return text, err
}
