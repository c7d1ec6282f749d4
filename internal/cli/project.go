package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/gateway"
)

const projectUsage = "work in this folder, with its AGENTS.md"

// projectMarks are the files by which a folder is known for a project's.
var projectMarks = []string{".git", "AGENTS.md", "package.json", "go.mod", "pyproject.toml", "Cargo.toml", "pom.xml", "Makefile"}

// findProject returns the project that the current folder is in, or "". A repository's top comes first.
func findProject() (project string) {
	dir, err := os.Getwd()
	user, _ := os.UserHomeDir() // Without one, the search goes up to the root.
	own, _ := home.Locate()
	if dir = paths.Resolve(dir); err != nil || paths.Within(paths.Resolve(own), dir) {
		return ""
	}
	for ; filepath.Dir(filepath.Dir(dir)) != filepath.Dir(dir) && dir != paths.Resolve(user); dir = filepath.Dir(dir) {
		has := func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err == nil
		}
		if has(".git") {
			return dir
		} else if project == "" && slices.ContainsFunc(projectMarks, has) {
			project = dir
		}
	}
	return project
}

// useProject makes a run's project absolute, and gives it a session of its own unless one is named.
func useProject(params *gateway.RunParams) error {
	if params.Project == "" {
		return nil
	}
	dir, err := filepath.Abs(params.Project)
	if params.Project = paths.Resolve(dir); params.Session == "" {
		sum := sha256.Sum256([]byte(params.Project))
		params.Session = fmt.Sprintf("project:%s-%x", strings.ToLower(filepath.Base(params.Project)), sum[:3])
	}
	return err
}

// offerProject asks a person who has started the chat in a project whether to work there.
func (c *terminalChat) offerProject(ctx context.Context) error {
	if found := findProject(); c.params.Project == "" && found != "" && c.console.interactive() {
		answer, err := c.console.Ask(ctx, fmt.Sprintf("Work in %s? I can then read and change all in it. [Y/n] ", printable(found)), false)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err == nil && slices.Contains([]string{"", "y", "yes"}, strings.ToLower(answer)) {
			c.params.Project = found
		}
	}
	return useProject(&c.params)
}
