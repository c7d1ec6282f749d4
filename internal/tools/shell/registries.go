package shell

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/turn"
)

const maxRegistryConfigBytes = 64 << 10

var (
	npmRegistry = lazy.Regexp(`(?m)^\s*((?:@[\w.-]+:)?registry)\s*=\s*["']?(https?://[^\s"']+)`)
	pipIndex    = lazy.Regexp(`(?m)^(index[-_]url)\s*[=:]\s*(https?://\S+)`)
	// pathKey matches the part of a path in which some registries take their key.
	pathKey = lazy.Regexp(`/[A-Za-z0-9]{16,}\b`)
)

// giveRegistries has npm and pip use the registries that the owner uses, so that a private
// package's name is not looked up in a public one. Their logins stay outside.
func (s *shell) giveRegistries(c *sandbox.Command, j *job) error {
	if j.turn.Role != turn.Owner || s.Grants == nil || s.Grants.UserHome == "" {
		return nil
	}
	files := map[string]string{}
	if lines := registriesIn(s.Grants.UserHome, npmRegistry().FindAllStringSubmatch, ".npmrc"); lines != "" {
		files["NPM_CONFIG_GLOBALCONFIG"] = lines
	}
	if lines := registriesIn(s.Grants.UserHome, pipIndex().FindAllStringSubmatch, ".config/pip/pip.conf", ".pip/pip.conf"); lines != "" {
		first, _, _ := strings.Cut(lines, "\n") // pip refuses a file that has a key twice.
		files["PIP_CONFIG_FILE"] = "[global]\n" + first + "\n"
	}
	if len(files) == 0 {
		return nil
	}
	dir, err := keepFiles(filepath.Join(s.Homes, "git"), files)
	if err != nil {
		return fmt.Errorf("cannot set up the command's package registries: %w", err)
	}
	c.Read = append(slices.Clip(c.Read), dir)
	for variable := range files {
		c.Env[variable] = filepath.Join(dir, variable)
	}
	return nil
}

// registriesIn returns the lines of some config files that name a registry, without any login.
func registriesIn(home string, find func(string, int) [][]string, names ...string) string {
	var lines strings.Builder
	for _, name := range names {
		file, err := os.Open(filepath.Join(home, name))
		if err != nil {
			continue
		}
		text, _ := io.ReadAll(io.LimitReader(file, maxRegistryConfigBytes)) // The tool could not read it either.
		file.Close()
		for _, line := range find(string(text), -1) {
			if address, err := url.Parse(line[2]); err == nil {
				fmt.Fprintf(&lines, "%s = %s://%s%s\n", line[1], address.Scheme, address.Host, pathKey().ReplaceAllString(address.EscapedPath(), "/hidden"))
			}
		}
	}
	return lines.String()
}
