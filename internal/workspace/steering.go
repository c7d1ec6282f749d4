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
)

// Steers reports whether changing a file of a workspace would change what later
// turns are told: it is an instruction or lies among the skills or workflows, under
// that name or by way of links.
func Steers(dir, name string) bool {
	target := filepath.Join(dir, name)
	// Writing replaces a link at the end of the path, and follows those before it.
	target = strings.ToLower(filepath.Join(resolve(filepath.Dir(target)), filepath.Base(target)))
	return slices.ContainsFunc(steeringPaths(resolve(dir)), func(path string) bool {
		path = strings.ToLower(path) // some file systems ignore case
		return target == path || strings.HasPrefix(target, path+string(filepath.Separator))
	})
}

func steeringPaths(dir string) (paths []string) {
	add := func(path string) {
		for range 40 { // every step of a chain of links, also one that leads nowhere yet
			path = filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
			paths = append(paths, path)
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
		_ = filepath.WalkDir(resolve(filepath.Join(dir, name)), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&fs.ModeSymlink != 0 {
				add(path)
			}
			return nil
		})
	}
	return paths
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// Personal returns the folder of someone who is not an owner, and creates it. It lies
// outside the workspace, and no two users share one.
func Personal(home, agent, user string) (string, error) {
	label := unsafeInName.ReplaceAllString(strings.ToLower(user), "-")
	sum := sha256.Sum256([]byte(user))
	dir := filepath.Join(home, "people", agent, fmt.Sprintf("%.40s-%x", label, sum[:8]))
	return dir, os.MkdirAll(dir, 0o700)
}
