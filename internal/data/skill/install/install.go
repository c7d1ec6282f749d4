// Package install copies skills from a folder, an archive or a git repository. It runs
// nothing that they contain.
package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/skill"
)

// Options say what to install, and where.
type Options struct {
	// From is a folder, an archive's path or address, or a git address.
	From string
	// Into is a folder of skills.
	Into string
	// Only names the skills to take. Empty takes all.
	Only []string
	// Replace lets a skill take the place of one with its name.
	Replace bool
	// Unattended keeps git from asking a terminal for a login.
	Unattended bool
	HTTP       *http.Client
}

// Installed is a skill that is in place.
type Installed struct {
	Name     string   `json:"name"`
	Dir      string   `json:"dir"`
	Warnings []string `json:"warnings"`
	// Previous is where the skill that it replaced has gone.
	Previous string `json:"previous,omitzero"`
}

// Run installs the skills of a source. If any is refused, none is installed.
func Run(ctx context.Context, o Options) (installed []Installed, err error) {
	if err := os.MkdirAll(o.Into, 0o755); err != nil {
		return nil, err
	}
	// Beside its target, so that a rename finishes the job; hidden, so that nothing loads it before.
	stage, err := os.MkdirTemp(o.Into, ".install-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	source, err := Fetch(ctx, o, filepath.Join(stage, "source"))
	if err != nil {
		return nil, err
	}
	chosen, err := choose(o, source)
	if err != nil {
		return nil, err
	}
	for _, c := range chosen {
		next := Installed{Name: c.name, Dir: filepath.Join(o.Into, c.name)}
		if _, err := os.Lstat(next.Dir); err == nil && !o.Replace {
			return nil, fmt.Errorf("%s exists; pass --force to replace it", next.Dir)
		} else if err == nil {
			next.Previous = filepath.Join(o.Into, "."+c.name+".previous")
		}
		if next.Warnings, err = copySkill(c.dir, filepath.Join(stage, "ready", c.name)); err != nil {
			return nil, fmt.Errorf("the skill %s is refused: %w", c.name, err)
		}
		installed = append(installed, next)
	}
	for i, next := range installed {
		if next.Previous != "" {
			if err := errors.Join(os.RemoveAll(next.Previous), os.Rename(next.Dir, next.Previous)); err != nil {
				return installed[:i], err
			}
		}
		if err := os.Rename(filepath.Join(stage, "ready", next.Name), next.Dir); err != nil {
			return installed[:i], err
		}
	}
	return installed, nil
}

type candidate struct{ name, dir string }

func choose(o Options, source string) (chosen []candidate, err error) {
	var names []string
	for _, file := range skill.Find(source) {
		s, _, err := skill.Read(file)
		dir := filepath.Dir(file)
		if err != nil {
			s.Name = filepath.Base(dir)
		}
		names = append(names, s.Name)
		// This cannot fail, since Find stays beneath source.
		inside, _ := filepath.Rel(source, file)
		switch resolved, _ := filepath.EvalSymlinks(file); {
		case len(o.Only) > 0 && !slices.Contains(o.Only, s.Name):
			continue
		case resolved != file:
			return nil, notAFile(inside)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", inside, err)
		case slices.ContainsFunc(chosen, func(c candidate) bool { return c.name == s.Name }):
			return nil, fmt.Errorf("two skills are named %s; install the folder of the one that you want", s.Name)
		}
		chosen = append(chosen, candidate{s.Name, dir})
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("there is no %s in %s; name a skill's folder, or one that holds skills", skill.FileName, o.From)
	}
	for _, name := range o.Only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no skill %q in it; %s", name, suggest.Choice(name, names))
		}
	}
	return chosen, nil
}

func copySkill(from, to string) (warnings []string, err error) {
	out := &tree{dir: to}
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".git" || filepath.Join(from, name) == filepath.Dir(filepath.Dir(to))) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if err := out.addFrom(os.DirFS(from), name, info.Mode()); err != nil || entry.IsDir() {
			return err
		}
		text, err := textfile.Read(filepath.Join(to, name))
		warnings = append(warnings, skill.Warnings(name, text)...)
		return err
	})
	return warnings, err
}
