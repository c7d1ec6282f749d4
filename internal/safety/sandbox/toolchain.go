package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// toolchains is what the programs on PATH need in order to run.
type toolchains struct {
	paths []string
	env   map[string]string
}

// Beside a folder of programs, only these are shown: credentials live there too,
// such as ~/.cargo/credentials.toml.
var (
	installParts = []string{
		"bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "Cellar", "opt", "ssl/cacert.pem",
		"versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d", "nodenv.d",
	}
	gorootParts = []string{"pkg", "src", "api", "go.env", "VERSION"}
)

// findToolchains does not look into hidden folders: those include the workspaces,
// where a command could plant a link to whatever it wants to read.
func findToolchains(path, home string, hidden []string) toolchains {
	t := toolchains{env: map[string]string{}}
	home = resolve(home)
	usable := func(dir string) bool {
		resolved := resolve(dir)
		return filepath.IsAbs(dir) && exists(resolved) && !Within(home, resolved) && !Within(resolved, "/usr") &&
			!slices.ContainsFunc(hidden, func(h string) bool { return Within(dir, h) || Within(resolved, resolve(h)) })
	}
	add := func(dir string, parts ...string) {
		for _, part := range parts {
			if path := filepath.Join(dir, part); !slices.Contains(t.paths, path) && usable(path) {
				t.paths = append(t.paths, path)
			}
		}
	}
	addInstall := func(programs string) {
		prefix, name := filepath.Dir(programs), filepath.Base(programs)
		if name != "bin" && name != "sbin" && name != "shims" || !usable(prefix) {
			return
		}
		add(prefix, installParts...)
		if filepath.Base(prefix) != ".local" {
			// The folder .local/share holds the user's data.
			add(prefix, "share")
		}
		if exists(filepath.Join(prefix, "go.env")) {
			add(prefix, gorootParts...)
		}
	}
	for _, dir := range filepath.SplitList(path) {
		dir = filepath.Clean(dir)
		if !usable(dir) {
			continue
		}
		add(dir, ".")
		addInstall(dir)
		entries, _ := os.ReadDir(dir) // An unreadable folder has no programs to offer.
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink == 0 {
				continue
			}
			target := resolve(filepath.Join(dir, entry.Name()))
			if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				add(target, ".")
				addInstall(filepath.Dir(target))
			}
		}
		if rustup := filepath.Join(home, ".rustup"); exists(filepath.Join(dir, "rustup")) && exists(rustup) {
			add(rustup, "toolchains", "update-hashes", "settings.toml")
			t.env["RUSTUP_HOME"] = rustup
		}
	}
	return t
}
