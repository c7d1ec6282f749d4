package plugin

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/skill/install"
)

//go:embed starter
var starter embed.FS

// New writes a working plugin to start from, in a folder that is named after it.
func New(dir string) error {
	id := filepath.Base(dir)
	if err := CheckID(id); err != nil {
		return err
	} else if exists(dir) {
		return fmt.Errorf("%s exists; choose another name", dir)
	}
	files, _ := fs.Sub(starter, "starter") // The folder is embedded, so this cannot fail.
	return errors.Join(os.CopyFS(dir, files),
		os.WriteFile(filepath.Join(dir, "plugin.json"), fmt.Appendf(nil, "{ \"name\": %q, \"version\": \"0.1.0\" }\n", id), 0o600),
		os.WriteFile(filepath.Join(dir, "package.json"), fmt.Appendf(nil, "{ \"name\": %q, \"type\": \"module\", \"private\": true }\n", id), 0o600))
}

// Install puts a plugin into a home folder, from a folder, an archive, a git address or
// npm, with its dependencies. None of their code runs.
func Install(ctx context.Context, home, from string, replace bool) (m Manifest, err error) {
	pluginDir := filepath.Join(home, Folder)
	if err := os.MkdirAll(pluginDir, 0o700); err != nil {
		return m, err
	}
	scratch, err := os.MkdirTemp(pluginDir, ".install-")
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	staged, err := stage(ctx, from, scratch)
	if err == nil {
		m, err = Read(staged)
	}
	if err != nil {
		return m, errors.New(strings.ReplaceAll(err.Error(), staged, from))
	}
	place := filepath.Join(pluginDir, m.ID)
	if exists(place) && !replace {
		return m, fmt.Errorf("the plugin %s is installed already; add --force to replace it", m.ID)
	}
	if err := addDependencies(ctx, staged); err != nil {
		return m, err
	}
	if err := os.Rename(place, filepath.Join(scratch, "replaced")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	if err := os.Rename(staged, place); err != nil {
		return m, err
	}
	return Read(place)
}

// stage copies a plugin's files into scratch, and returns their folder.
func stage(ctx context.Context, from, scratch string) (string, error) {
	staged := filepath.Join(scratch, "staged")
	if regexp.MustCompile(`^(npm:)?(@[\w.-]+/)?\w[\w.-]*(@[\w.^~-]+)?$`).MatchString(from) && !exists(from) {
		packed, err := NPM(ctx, scratch, "pack", strings.TrimPrefix(from, "npm:"))
		if err != nil {
			return staged, err
		}
		from = filepath.Join(scratch, packed)
	}
	source, err := install.Fetch(ctx, install.Options{From: from, HTTP: http.DefaultClient}, filepath.Join(scratch, "source"))
	if err != nil {
		return staged, err
	}
	if inside, _ := os.ReadDir(source); len(inside) == 1 && inside[0].IsDir() {
		// An archive usually wraps its files in one folder.
		source = filepath.Join(source, inside[0].Name())
	}
	if firstIn(source, manifestNames...) == "" {
		_, err := Read(staged)
		return staged, err
	}
	return staged, errors.Join(os.CopyFS(staged, os.DirFS(source)), os.RemoveAll(filepath.Join(staged, ".git")))
}

func addDependencies(ctx context.Context, dir string) error {
	var pkg struct {
		Dependencies map[string]string `json:"dependencies"`
		Peers        map[string]string `json:"peerDependencies"`
	}
	file := filepath.Join(dir, "package.json")
	if !exists(file) || exists(filepath.Join(dir, "node_modules")) {
		return nil
	} else if err := readJSON(file, &pkg); err != nil || len(pkg.Dependencies)+len(pkg.Peers) == 0 {
		return err
	}
	// In a folder of its own, npm reads none of the plugin's settings, scripts or workspaces.
	apart := dir + "-dependencies"
	list, err := codec.Marshal(pkg)
	if err = errors.Join(err, os.Mkdir(apart, 0o700), os.WriteFile(filepath.Join(apart, "package.json"), list, 0o600)); err != nil {
		return err
	}
	for name, version := range pkg.Dependencies {
		if strings.ContainsAny(strings.TrimPrefix(version, "npm:@"), "/") || strings.HasPrefix(version, "file:") || strings.HasPrefix(version, ".") {
			return fmt.Errorf("its dependency %s is not from a registry, and fetching it could run scripts; run npm install in its folder yourself, then install that", name)
		}
	}
	if _, err := NPM(ctx, apart, "install", "--no-audit", "--no-fund"); err != nil {
		return err
	}
	return os.Rename(filepath.Join(apart, "node_modules"), filepath.Join(dir, "node_modules"))
}

// NPM runs npm with no scripts, and with no git, whose packages are built as they are fetched.
func NPM(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "npm", append(args, "--ignore-scripts", "--git=false", "--loglevel=error")...)
	var complaint strings.Builder
	cmd.Dir, cmd.Stderr = dir, &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("npm %s: %w\n%s", args[0], err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
