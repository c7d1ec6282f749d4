package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/chela-agent/chela/internal/base/dotenv"
	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// A Change sets one key of chela.json.
type Change struct {
	Path []string
	// Literal is the value, as JSON5. If it is empty, the key is removed.
	Literal string
}

// SetString returns the change that sets the key at path to text.
func SetString(text string, path ...string) Change { return Change{path, json5.Quote(text)} }

// Edit applies changes to a home's chela.json, all or none. Comments, ${VAR} and
// $include stay as written; a key set here wins over an included one.
func Edit(home string, changes ...Change) error {
	return rewrite(filepath.Join(home, FileName), func(text string) (string, error) { return Apply(text, changes...) })
}

// Apply returns the text of a chela.json with changes made.
func Apply(text string, changes ...Change) (_ string, err error) {
	for _, c := range changes {
		found := true
		if text, err = spelledOut(text, c.Path[:max(0, len(c.Path)-1)]); err != nil {
			return "", err
		}
		if c.Literal == "" {
			text, found, err = json5.Unset(FileName, text, c.Path)
		} else {
			text, err = json5.Set(FileName, text, c.Path, c.Literal)
		}
		if err != nil {
			return "", err
		} else if !found {
			return "", fmt.Errorf("%s does not set %s; if an included file does, remove it there", FileName, strings.Join(c.Path, "."))
		}
	}
	_, err = json5.Parse(FileName, text)
	return text, err
}

// readOwnFile parses a home's chela.json, without what that includes.
func readOwnFile(home string) (*json5.Node, error) {
	file := filepath.Join(home, FileName)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return json5.Parse(file, textfile.Decode(data))
}

// SetVar sets a variable in a home's .env, and leaves the rest as written.
func SetVar(home, name, value string) error {
	return rewrite(filepath.Join(home, EnvName), settingVar(home, name, value))
}

func settingVar(home, name, value string) func(string) (string, error) {
	return func(text string) (string, error) {
		text, ok := dotenv.Set(text, name, value)
		if !ok {
			return "", fmt.Errorf("cannot write %s to %s; set it there by hand", name, filepath.Join(home, EnvName))
		}
		return text, nil
	}
}

// rewrite is [replaceFile] for one process at a time.
func rewrite(file string, edit func(string) (string, error)) (err error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(file), "config.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	return replaceFile(file, edit)
}

// replaceFile replaces a file of a home folder atomically. It writes through a link and keeps
// the file's form. Of chela.json it keeps a copy first.
func replaceFile(file string, edit func(string) (string, error)) error {
	home, name := filepath.Split(file)
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	saved := textfile.Open(data, "")
	before := saved.Text()
	after, err := edit(before)
	if err != nil || after == before {
		return err
	}
	revised, err := saved.Revise(after)
	if err != nil {
		return fmt.Errorf("%s was not changed: %w; save it as UTF-8", file, err)
	}
	if name == FileName && len(data) > 0 {
		if err := keepCopy(home, data); err != nil {
			return fmt.Errorf("%s was not changed, because no copy of it could be kept: %w", file, err)
		}
	}
	return textfile.Write(file, revised)
}
