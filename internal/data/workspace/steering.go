package workspace

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/paths"
)

// Steers reports whether changing a file of a workspace would change what later
// turns are told: it is an instruction or lies among the skills or workflows, under
// that name or by way of links.
func Steers(dir, name string) bool {
	target := filepath.Join(dir, name)
	// Writing replaces a link at the end of the path, and follows those before it.
	target = strings.ToLower(filepath.Join(paths.Resolve(filepath.Dir(target)), filepath.Base(target)))
	return slices.ContainsFunc(steeringPaths(paths.Resolve(dir)), func(path string) bool {
		// Some file systems ignore case.
		path = strings.ToLower(path)
		return target == path || strings.HasPrefix(target, path+string(filepath.Separator))
	})
}

func steeringPaths(dir string) (found []string) {
	add := func(path string) {
		// This follows each step of a chain of links, even one whose target does not exist yet.
		for range 40 {
			path = filepath.Join(paths.Resolve(filepath.Dir(path)), filepath.Base(path))
			found = append(found, path)
			next, err := os.Readlink(path)
			if err != nil {
				return
			}
			if !filepath.IsAbs(next) {
				next = filepath.Join(filepath.Dir(path), next)
			}
			path = next
		}
	}
	for _, file := range Instructions {
		add(filepath.Join(dir, file.Name))
	}
	for _, name := range InstructionDirs {
		add(filepath.Join(dir, name))
		_ = filepath.WalkDir(paths.Resolve(filepath.Join(dir, name)), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&fs.ModeSymlink != 0 {
				add(path)
			}
			return nil
		})
	}
	return found
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// Personal returns the folder of someone who is not an owner, and creates it. It lies
// outside the workspace, and no two users share one.
func Personal(home, agent, user string) (string, error) {
	dir := PersonalDir(home, agent, user)
	return dir, os.MkdirAll(dir, 0o700)
}

// PersonalDir is [Personal] for a folder that need not exist.
func PersonalDir(home, agent, user string) string {
	label := unsafeInName.ReplaceAllString(strings.ToLower(user), "-")
	sum := sha256.Sum256([]byte(user))
	return filepath.Join(home, "people", agent, fmt.Sprintf("%.40s-%x", label, sum[:8]))
}
