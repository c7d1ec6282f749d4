package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// The files of a home folder that a person edits.
const (
	FileName = "chela.json"
	EnvName  = ".env"
)

// OverlayVariable holds JSON5 that is laid over all other config.
const OverlayVariable = "CHELA_CONFIG"

const (
	maxIncludeDepth = 10
	maxIncludes     = 1000
	maxFileBytes    = 4 << 20
	// maxKeys bounds an object, in which each key is compared with the others.
	maxKeys = 10_000
)

// Load reads the config of a home folder, which need not exist. environ is the
// process's environment. The error lists every problem found, one a line.
func Load(home string, environ []string) (*Config, error) {
	return (&source{home: home, files: map[string]string{}}).load(environ)
}

// Check returns what [Load] would, if chela.json had the given text.
func Check(home string, environ []string, text string) (*Config, error) {
	return (&source{home: home, files: map[string]string{filepath.Join(home, FileName): text}}).load(environ)
}

// A source reads the files of a home, each once.
type source struct {
	home  string
	files map[string]string
	reads int
	// guesses tell of the files whose bytes did not settle their encoding.
	guesses []string
	// inForce is set for the trial of a change that nobody has approved yet.
	inForce *Config
}

func (s *source) read(file string) (text string, err error) {
	text, known := s.files[file]
	s.reads++
	if s.reads > maxIncludes {
		return "", fmt.Errorf("files are included more than %d times; join some", maxIncludes)
	}
	size := int64(len(text))
	if info, err := os.Stat(file); err == nil && !known {
		size = info.Size()
	}
	if size > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB; see whether it is the right file, or split it with $include", file, maxFileBytes>>20)
	}
	if known {
		return text, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	text = textfile.Decode(data)
	if guess := textfile.Guess(data); guess != "" {
		s.guesses = append(s.guesses, fmt.Sprintf("%s is not UTF-8, and is read as %s, so its letters may be wrong; save it as UTF-8", file, guess))
	} else if !utf8.Valid(data) && strings.ContainsRune(text, utf8.RuneError) {
		s.guesses = append(s.guesses, file+" has bytes that are not UTF-8, so some of its letters are lost; type them anew, and save it as UTF-8")
	}
	s.files[file] = text
	return text, nil
}

func (s *source) load(environ []string) (*Config, error) {
	home := s.home
	vars, err := readVars(environ, filepath.Join(home, EnvName), s.read)
	if err != nil {
		return nil, err
	}
	root := &json5.Node{Kind: json5.Object}
	file := filepath.Join(home, FileName)
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) || s.files[file] != "" {
		if root, err = readTree(s, []string{file}, reflect.TypeFor[Config]()); err != nil {
			return nil, err
		}
	}
	addBlock(vars, root.Get("env"))
	c := &Config{Host: setting.Host{Home: home, Vars: vars}, Files: s.files, Secrets: secretsIn(vars), Digests: map[string]string{}, Warnings: s.guesses, fetched: map[string]string{}}
	d := &decoder{config: c, inForce: s.inForce}
	d.override(root)
	if text := vars.Get(OverlayVariable); text != "" {
		overlay, err := json5.Parse(OverlayVariable, text)
		if err != nil {
			return nil, err
		}
		root = merge(root, overlay, reflect.TypeFor[Config]())
	}
	applyDefaults(reflect.ValueOf(c).Elem())
	d.decode(root, reflect.ValueOf(c).Elem(), "", "")
	if len(d.problems) > 0 {
		return nil, errors.Join(d.problems...)
	}
	return c, nil
}

// readTree parses the last file of chain, which the others have included in turn. It holds a t.
func readTree(s *source, chain []string, t reflect.Type) (*json5.Node, error) {
	file := chain[len(chain)-1]
	text, err := s.read(file)
	if err != nil {
		return nil, err
	}
	node, err := json5.Parse(file, text)
	if err != nil {
		return nil, err
	}
	return resolve(s, chain, node, t)
}

// resolve replaces every $include below n. An object's own keys apply last.
func resolve(s *source, chain []string, n *json5.Node, t reflect.Type) (_ *json5.Node, err error) {
	for i := range n.Items {
		if n.Items[i], err = resolve(s, chain, n.Items[i], typeBelow(t, "")); err != nil {
			return nil, err
		}
	}
	if len(n.Members) > maxKeys {
		return nil, fmt.Errorf("%s: this object has more than %d keys; remove some", n.Position, maxKeys)
	}
	var included *json5.Node
	var own []json5.Member
	for i, m := range n.Members {
		if first := slices.IndexFunc(n.Members[:i], func(earlier json5.Member) bool { return earlier.Key == m.Key }); first >= 0 {
			return nil, fmt.Errorf("%s: %s: this key is already on line %d; join the two, or one would be lost", m.Position, m.Key, n.Members[first].Line)
		}
		if m.Key == "$include" {
			included, err = include(s, chain, m.Value, t)
		} else {
			m.Value, err = resolve(s, chain, m.Value, typeBelow(t, m.Key))
			own = append(own, m)
		}
		if err != nil {
			return nil, err
		}
	}
	n.Members = own
	if included != nil && len(own) == 0 {
		return included, nil
	}
	return merge(included, n, t), nil
}

func include(s *source, chain []string, paths *json5.Node, t reflect.Type) (merged *json5.Node, err error) {
	items := paths.Items
	if paths.Kind != json5.Array {
		items = []*json5.Node{paths}
	}
	for _, item := range items {
		file := filepath.Clean(item.Text)
		if !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(chain[len(chain)-1]), file)
		}
		var node *json5.Node
		switch relative, _ := filepath.Rel(s.home, file); {
		case item.Kind != json5.String:
			err = errors.New("expected a path or a list of paths")
		case !filepath.IsLocal(relative):
			err = fmt.Errorf("%s is outside %s; move it there", item.Text, s.home)
		case slices.Contains(chain, file):
			err = fmt.Errorf("%s includes itself; remove one of the includes", item.Text)
		case len(chain) > maxIncludeDepth:
			err = fmt.Errorf("includes nest deeper than %d files", maxIncludeDepth)
		default:
			node, err = readTree(s, append(slices.Clone(chain), file), t)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: $include: %w", item.Position, err)
		}
		merged = merge(merged, node, t)
	}
	return merged, nil
}

// merge lays over on top of base: objects merge, lists join, and otherwise over wins.
func merge(base, over *json5.Node, t reflect.Type) *json5.Node {
	if over.Kind == json5.Object {
		base = longhand(base, t)
	}
	switch {
	case base == nil || base.Kind != over.Kind:
		return over
	case over.Kind == json5.Array:
		base.Items = append(base.Items, over.Items...)
		return base
	case over.Kind != json5.Object:
		return over
	}
	for _, m := range over.Members {
		m.Value = merge(base.Get(m.Key), m.Value, typeBelow(t, m.Key))
		put(base, m)
	}
	return base
}

// put sets one member of an object.
func put(object *json5.Node, m json5.Member) {
	object.Members = append(slices.DeleteFunc(object.Members, func(old json5.Member) bool { return old.Key == m.Key }), m)
}
