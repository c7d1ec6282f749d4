package autorun

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// maxConfigBytes is the largest config of a repository that is looked into.
const maxConfigBytes = 1 << 20

// ReadConfig returns the content of a repository's config, which must be a regular file.
func ReadConfig(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxConfigBytes {
		return nil, errors.New("it is not a regular file of up to 1 MiB")
	}
	return os.ReadFile(path)
}

// harmless has, by section, the keys that name no program and no further config.
var harmless = map[string]string{
	"core":       "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf eol safecrlf quotepath sparsecheckout sparsecheckoutcone longpaths",
	"user":       "name email",
	"remote":     "url pushurl fetch push tagopt mirror promisor partialclonefilter prune",
	"branch":     "remote pushremote merge rebase description",
	"submodule":  "url active branch",
	"extensions": "objectformat refstorage partialclone worktreeconfig",
	"init":       "defaultbranch",
	"pull":       "rebase ff",
	"push":       "default autosetupremote followtags",
	"fetch":      "prune",
	"merge":      "ff conflictstyle",
	"commit":     "gpgsign",
	"gc":         "auto",
	"index":      "sparse",
	"color":      "ui",
	"advice":     "detachedhead",
	"lfs":        "repositoryformatversion",
}

// CheckConfig returns an error unless each line of a repository's new config is harmless, or
// stood in the old one.
func CheckConfig(repository string, old, fresh []byte) error {
	had := map[entry]bool{}
	for e := range entries(old) {
		had[e] = true
	}
	for e := range entries(fresh) {
		if had[e] || e.harmless(repository) {
			continue
		} else if e.key == "" {
			return fmt.Errorf("its line %q cannot be checked", textfile.Excerpt(e.value, 60))
		}
		return fmt.Errorf("%s.%s is not known to be harmless", e.section, e.key)
	}
	return nil
}

// An entry is a line of a config. One that is not written as plainly as git writes its own has no
// key, and all of it is its value.
type entry struct{ header, section, key, value string }

// path returns the value as git reads a path: without quotes or a comment, and with "~" expanded.
func (e entry) path() string {
	var path string
	for i, part := range strings.Split(e.value, `"`) {
		if comment := strings.IndexAny(part, "#;"); i%2 == 0 && comment >= 0 {
			path += strings.TrimRight(part[:comment], " ")
			break
		}
		path += part
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[2:])
	}
	return path
}

func (e entry) harmless(repository string) bool {
	if e.section == "core" && e.key == "worktree" {
		// A submodule's repository lies in that of its project, and names a folder of the project.
		project, _, isSubmodule := strings.Cut(repository, filepath.FromSlash("/.git/modules/"))
		plain := !filepath.IsAbs(e.value) && !strings.ContainsAny(e.value, `"\#;`)
		return isSubmodule && plain && within(paths.Resolve(filepath.Join(repository, e.value)), project)
	}
	// An address of the form "name::rest" starts a program, and git drops quotes wherever they stand.
	startsProgram := strings.Contains(strings.ReplaceAll(e.value, `"`, ""), "::")
	return !startsProgram && slices.Contains(strings.Fields(harmless[e.section]), e.key)
}

var (
	plainHeader  = lazy.Regexp(`^\[([A-Za-z]+)(?: "[^"\\\pC]*")?\]$`)
	plainSetting = lazy.Regexp(`^([A-Za-z][A-Za-z0-9-]*) *= *(\PC*)$`)
	plainComment = lazy.Regexp(`^(?:[#;][^\n]*)?$`)
)

// entries yields all but the plain headers, comments and empty lines of a config.
func entries(config []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		var header, section, line string
		for part := range strings.Lines(string(config) + "\n\n") {
			line += part
			if strings.HasSuffix(strings.TrimRight(part, "\r\n"), `\`) {
				continue // Git may join the next line to this one, so the two are judged as one.
			}
			text := strings.Trim(line, " \t\r\n")
			e := entry{header: header, section: section, value: text}
			joined := line != part
			line = ""
			if match := plainHeader().FindStringSubmatch(text); match != nil && !joined {
				header, section = text, strings.ToLower(match[1])
				continue
			} else if plainComment().MatchString(text) && !joined {
				continue
			} else if match := plainSetting().FindStringSubmatch(text); match != nil && !joined {
				e.key, e.value = strings.ToLower(match[1]), match[2]
			} else if strings.Contains(text, "[") {
				// It may open a section, of which nothing is known.
				e.header, e.section, header, section = "", "", text, ""
			}
			if !yield(e) {
				return
			}
		}
	}
}
