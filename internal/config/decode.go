package config

import (
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/suggest"
)

// decoder fills a Config from a tree and collects every problem on the way.
type decoder struct {
	config   *Config
	problems []error
	// inForce, if set, is the only source of secrets that are not written out.
	inForce *Config
}

func (d *decoder) fail(at json5.Position, path string, err error) {
	if path == "" {
		d.problems = append(d.problems, fmt.Errorf("%s: %w", at, err))
		return
	}
	d.problems = append(d.problems, fmt.Errorf("%s: %s: %w", at, path, err))
}

// keys returns the fields of a struct that config can set, by key.
func keys(t reflect.Type) (names []string, fields map[string]reflect.StructField) {
	fields = map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key := field.Tag.Get("json"); key != "" {
			names, fields[key] = append(names, key), field
		}
	}
	return names, fields
}

// applyDefaults works from the inside out, so that an outer type's defaults win.
func applyDefaults(v reflect.Value) {
	if v.Kind() != reflect.Struct {
		return
	}
	_, fields := keys(v.Type())
	for _, field := range fields {
		applyDefaults(v.FieldByIndex(field.Index))
	}
	if d, ok := v.Addr().Interface().(setting.Defaulter); ok {
		d.SetDefaults()
	}
}

func (d *decoder) fresh(n *json5.Node, t reflect.Type, path string, tag reflect.StructTag) reflect.Value {
	v := reflect.New(t).Elem()
	applyDefaults(v)
	d.decode(n, v, path, tag)
	return v
}

func (d *decoder) decode(n *json5.Node, v reflect.Value, path string, tag reflect.StructTag) {
	if n.Kind == json5.Null {
		return
	}
	if s, ok := v.Addr().Interface().(setting.Shorthander); ok && n.Kind != json5.Object {
		n = &json5.Node{Kind: json5.Object, Position: n.Position, Members: []json5.Member{{Key: s.Shorthand(), Value: n}}}
	}
	before := len(d.problems)
	switch want := kindOf(v.Type()); {
	case v.Kind() == reflect.Interface:
		v.Set(reflect.ValueOf(d.decodeAny(n, path)))
	case v.Kind() == reflect.Pointer:
		v.Set(d.fresh(n, v.Type().Elem(), path, tag).Addr())
	case n.Kind == json5.Object && v.Type() == reflect.TypeFor[setting.Secret]():
		d.decodeSecretRef(n, v, path)
	case n.Kind != want && (want >= json5.Array || n.Kind >= json5.Array):
		d.fail(n.Position, path, fmt.Errorf("expected %s, found %s", want, n.Kind))
	case v.Kind() == reflect.Struct:
		d.decodeStruct(n, v, path)
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, m := range n.Members {
			secrets := d.config.Secrets
			value := d.fresh(m.Value, v.Type().Elem(), join(path, m.Key), tag)
			if tag.Get("secrets") == "some" && m.Value.Kind != json5.Object && !setting.Sensitive(m.Key, value.String()) {
				d.config.Secrets = secrets
			}
			v.SetMapIndex(reflect.ValueOf(m.Key).Convert(v.Type().Key()), value)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, len(n.Items)))
		for i, item := range n.Items {
			v.Set(reflect.Append(v, d.fresh(item, v.Type().Elem(), fmt.Sprintf("%s[%d]", path, i), tag)))
		}
	default:
		if err := d.decodeScalar(n, v, tag); err != nil {
			d.fail(n.Position, path, err)
		}
		d.config.Digests[path] = digest(v)
		if v.Kind() == reflect.String && reference().MatchString(n.Text) {
			d.config.References = append(d.config.References, Reference{path, n.Text})
		}
	}
	if c, ok := v.Addr().Interface().(setting.Validator); ok && len(d.problems) == before {
		if err := c.Validate(); err != nil {
			d.fail(n.Position, path, err)
		}
	}
}

func digest(v reflect.Value) string {
	sum := sha256.Sum256(fmt.Append(nil, v))
	return hex.EncodeToString(sum[:4])
}

func kindOf(t reflect.Type) json5.Kind {
	switch t.Kind() {
	case reflect.Pointer:
		return kindOf(t.Elem())
	case reflect.Struct, reflect.Map:
		return json5.Object
	case reflect.Slice:
		return json5.Array
	case reflect.Bool:
		return json5.Bool
	case reflect.String:
		return json5.String
	default:
		return json5.Number
	}
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func (d *decoder) decodeStruct(n *json5.Node, v reflect.Value, path string) {
	names, fields := keys(v.Type())
	for _, m := range n.Members {
		if field, ok := fields[m.Key]; ok && field.Tag.Get("inherits") != "" && m.Value.Kind == json5.Object {
			// Accounts are decoded last, after the keys that they inherit.
			defer d.decodeAccounts(m.Value, v, field.Index, join(path, m.Key))
		} else if ok {
			d.decode(m.Value, v.FieldByIndex(field.Index), join(path, m.Key), field.Tag)
		} else if why, ok := retired[join(path, m.Key)]; ok {
			d.config.Warnings = append(d.config.Warnings, fmt.Sprintf("%s: %s has no effect, since %s; remove it", m.Position, join(path, m.Key), why))
		} else if m.Key != "$schema" {
			d.fail(m.Position, join(path, m.Key), errors.New("unknown key; "+suggest.Choice(m.Key, names)))
		}
	}
}

// decodeScalar goes by the text of a value, so that "${PORT}" can be a number and
// a bare number can be an id.
func (d *decoder) decodeScalar(n *json5.Node, v reflect.Value, tag reflect.StructTag) error {
	text, missing := Expand(d.config.Vars, n.Text)
	if len(missing) > 0 {
		return fmt.Errorf("the variable %s is not set; set it in the environment or in %s", missing[0], filepath.Join(d.config.Home, EnvName))
	}
	if parser, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return parser.UnmarshalText([]byte(text))
	}
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[setting.Secret]() {
			text = strings.TrimSpace(text)
			d.config.Secrets = append(d.config.Secrets, text)
		}
		v.SetString(text)
		return checkString(text, tag)
	case reflect.Bool:
		value, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("expected true or false, found %q", n.Text)
		}
		v.SetBool(value)
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if whole, hexErr := strconv.ParseInt(text, 0, 64); err != nil && hexErr == nil {
		number, err = float64(whole), nil
	}
	switch {
	case err != nil || math.IsNaN(number) || math.Abs(number) > 1<<53:
		return fmt.Errorf("expected a number, found %q", n.Text)
	case v.CanFloat():
		v.SetFloat(number)
	case number != math.Trunc(number):
		return fmt.Errorf("expected a whole number, found %s", text)
	default:
		v.SetInt(int64(number))
	}
	if low, err := strconv.ParseFloat(tag.Get("min"), 64); err == nil && number < low {
		return fmt.Errorf("%s is too small; the least is %s", text, tag.Get("min"))
	}
	if high, err := strconv.ParseFloat(tag.Get("max"), 64); err == nil && number > high {
		return fmt.Errorf("%s is too large; the most is %s", text, tag.Get("max"))
	}
	return nil
}

func checkString(text string, tag reflect.StructTag) error {
	if enum := tag.Get("enum"); enum != "" {
		if allowed := strings.Split(enum, ","); !slices.Contains(allowed, text) {
			return fmt.Errorf("%q is not allowed; %s", text, suggest.Choice(text, allowed))
		}
	}
	switch tag.Get("format") {
	case "url":
		if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("expected an address that starts with http:// or https://")
		}
	case "timezone":
		if _, err := time.LoadLocation(text); err != nil {
			return fmt.Errorf(`%q is not a time zone; use a name such as "Europe/Berlin"`, text)
		}
	}
	return nil
}
