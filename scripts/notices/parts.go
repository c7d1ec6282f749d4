package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
)

// A part is one work of others. Its licences are in root, and in the folders from there
// down to each of the packages that are used.
type part struct {
	name, root string
	packages   []string
}

// targets are those of .goreleaser.yaml. Each links modules of its own.
var targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func allParts() ([]part, error) {
	env, err := goTool(nil, "env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	modules, err := goModules()
	if err != nil {
		return nil, err
	}
	scripts, err := npmPackages("web")
	// PDFium's Go module holds it as WebAssembly, without its licence or those of its libraries.
	pdfium := part{name: "PDFium", root: filepath.Join("scripts", "notices", "pdfium")}
	cities := part{name: "GeoNames", root: filepath.Join("scripts", "notices", "geonames")}
	return slices.Concat([]part{{name: env[0], root: env[1]}}, modules, []part{pdfium, cities}, scripts), err
}

func goModules() ([]part, error) {
	const format = "{{if and .Module (not .Module.Main)}}{{.Module.Path}}@{{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	modules := map[string]part{}
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		lines, err := goTool([]string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}, "list", "-tags=goolm", "-deps", "-f", format, "./cmd/chela")
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			f := strings.Split(line, "\t")
			modules[f[0]] = part{f[0], f[1], append(modules[f[0]].packages, f[2])}
		}
	}
	return sorted(modules), nil
}

// npmPackages lists what is bundled from a folder whose packages are installed.
func npmPackages(dir string) ([]part, error) {
	var lock struct {
		Packages map[string]struct {
			Version string `json:"version"`
			Dev     bool   `json:"dev"`
		} `json:"packages"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	if err == nil {
		err = codec.Unmarshal(data, &lock)
	}
	bundled := map[string]part{}
	for path, p := range lock.Packages {
		if name, installed := strings.CutPrefix(path, "node_modules/"); installed && !p.Dev {
			bundled[name] = part{name: "npm " + name + "@" + p.Version, root: filepath.Join(dir, path)}
		}
	}
	return sorted(bundled), err
}

func sorted(byName map[string]part) []part {
	return slices.SortedFunc(maps.Values(byName), func(a, b part) int { return strings.Compare(a.name, b.name) })
}

func goTool(env []string, args ...string) (lines []string, err error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' }), nil
}
