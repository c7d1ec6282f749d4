package autorun

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// isRepository reports whether git may take a folder for a repository. It does so whatever the
// folder is called, and also where it lies within a project.
func isRepository(dir string) bool {
	return is(filepath.Base(dir), ".git") || has(dir, "HEAD") && has(dir, "refs")
}

// repositoryOf returns the folder that has a project's config and hooks. In a submodule and in a
// worktree, ".git" is a file that names another folder.
func repositoryOf(project string) string {
	repository := filepath.Join(project, ".git")
	follow := func(file, label string) {
		text, err := ReadConfig(file)
		if named, found := strings.CutPrefix(strings.TrimSpace(string(text)), label); err == nil && found {
			if repository = named; !filepath.IsAbs(named) {
				repository = filepath.Join(filepath.Dir(file), named)
			}
		}
	}
	follow(repository, "gitdir: ")
	follow(filepath.Join(repository, "commondir"), "")
	return repository
}

// ConfigNames are the files in a repository that hold its config.
var ConfigNames = []string{"config", "config.worktree"}

// IsConfig reports whether a path is that of a repository's config.
func IsConfig(path string) bool {
	return slices.Contains(ConfigNames, strings.ToLower(filepath.Base(path))) && isRepository(filepath.Dir(path))
}

// Founds reports whether a new entry at a path is a step to making its folder a repository.
// [CheckFolder] then says whether that is harmless.
func Founds(path string) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case !is(name, "HEAD") && !is(name, "refs") || has(dir, name):
		return false
	case is(name, "HEAD"):
		return has(dir, "refs") || has(dir, "commondir")
	}
	return has(dir, "HEAD")
}

// Shapes reports whether what is at a path bears on how git takes the folder that it is in.
func Shapes(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return slices.Contains(ConfigNames, name) || slices.Contains([]string{"head", "refs", "hooks", "commondir", ".git"}, name)
}

// CheckFolder returns an error if git would run hooks from a folder, or take its config from
// another. The folder's own config is for [CheckConfig].
func CheckFolder(dir string) error {
	hooks := filepath.Join(dir, "hooks")
	if info, err := os.Lstat(hooks); err == nil {
		if _, unlisted := os.ReadDir(hooks); unlisted != nil || !info.IsDir() || len(liveHooks(dir)) > 0 {
			return errors.New("it has hooks")
		}
	}
	if has(dir, "commondir") {
		return errors.New("it takes its hooks and config from another folder")
	}
	return nil
}

// CheckDotGit returns an error unless what is at a path may be renamed to ".git". A file there only
// names a repository, and each of those is guarded for itself.
func CheckDotGit(path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().IsRegular() || info.IsDir() && isRepository(path) {
		return nil
	}
	return errors.New("it is not a repository yet")
}

// Anchors reports whether a path is the ".git" of a project in which there is something to guard.
// With that moved aside, nothing would tell that there is.
func Anchors(path string) bool {
	return is(filepath.Base(path), ".git") && len(namedBy(filepath.Dir(path))) > 0
}

func isSample(name string) bool { return strings.HasSuffix(name, ".sample") }

func liveHooks(repository string) (hooks []string) {
	dir := filepath.Join(repository, "hooks")
	all, _ := os.ReadDir(dir) // Most repositories have none.
	for _, entry := range all {
		if !isSample(entry.Name()) {
			hooks = append(hooks, filepath.Join(dir, entry.Name()))
		}
	}
	return hooks
}
