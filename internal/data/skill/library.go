package skill

import (
	"cmp"
	"embed"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// A Source is a kind of place where skills are kept.
type Source string

// The sources, weakest first: of two skills with one name, the later one counts.
const (
	Extra     Source = "extra"
	Bundled   Source = "bundled"
	Managed   Source = "managed"
	Personal  Source = "personal"
	Project   Source = "project"
	Workspace Source = "workspace"
)

// A Status is a skill as it stands on this machine.
type Status struct {
	Skill
	Source Source `json:"source"`
	// Dir and File are empty for a bundled skill.
	Dir  string `json:"baseDir"`
	File string `json:"filePath"`

	Eligible bool `json:"eligible"`
	// Reason says why the skill is not eligible, and the fix.
	Reason   string       `json:"reason,omitzero"`
	Broken   bool         `json:"broken"`
	Disabled bool         `json:"disabled"`
	Blocked  bool         `json:"blockedByAllowlist"`
	Missing  Requirements `json:"missing"`
}

// A Library is the skills of one agent. It looks at its folders whenever it is asked,
// so it needs no watcher. It is safe for concurrent use.
type Library struct {
	ExtraDirs []string
	// Home is Chela's, and UserHome its user's.
	Home, UserHome, Workspace string
	// Fixed keeps the first list for good.
	Fixed bool
	Host  Host

	mu     sync.Mutex
	parsed map[string]parsed
	last   []Status
	looked time.Time
}

// parsed spares reading a file that has not changed.
type parsed struct {
	stamp  textfile.Stamp
	status Status
}

// List returns all skills by name, usable or not. The caller must not change it.
func (l *Library) List() []Status { return l.ListSince(time.Time{}) }

// ListSince is List for a caller that is content with a look taken after a time.
func (l *Library) ListSince(since time.Time) []Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Fixed && l.last != nil || !since.IsZero() && l.looked.After(since) {
		return l.last
	}
	l.looked = time.Now()
	if l.Host.found == nil {
		l.Host.found = map[string]string{}
	}
	before := l.parsed
	l.parsed = map[string]parsed{}
	var all []Status
	scan := func(source Source, dir string) {
		if filepath.IsAbs(dir) {
			for _, file := range Find(dir) {
				all = append(all, l.read(source, file, before[file]))
			}
		}
	}
	for _, dir := range l.ExtraDirs {
		scan(Extra, dir)
	}
	all = append(all, bundled()...)
	scan(Managed, ManagedDir(l.Home))
	scan(Personal, filepath.Join(l.UserHome, ".agents", "skills"))
	scan(Project, filepath.Join(l.Workspace, ".agents", "skills"))
	scan(Workspace, filepath.Join(l.Workspace, "skills"))

	l.last = nil
	taken := map[string]bool{}
	for _, s := range slices.Backward(all) {
		if !s.Broken {
			if taken[s.Name] {
				continue
			}
			taken[s.Name] = true
			l.Host.checkRequirements(&s)
		}
		l.last = append(l.last, s)
	}
	slices.SortStableFunc(l.last, func(a, b Status) int { return cmp.Compare(a.Name, b.Name) })
	return l.last
}

// ManagedDir holds the skills that all agents share.
func ManagedDir(home string) string { return filepath.Join(home, "skills") }

func (l *Library) read(source Source, file string, p parsed) Status {
	// If the file has no stamp, Read reports why.
	if stamp, _ := textfile.StampOf(file); !p.stamp.Holds(stamp) {
		s, _, err := Read(file)
		p = parsed{stamp, Status{Skill: s, Dir: filepath.Dir(file), File: file}}
		if err != nil {
			p.status.Skill = Skill{Name: filepath.Base(p.status.Dir), Key: filepath.Base(p.status.Dir)}
			p.status.Broken, p.status.Reason = true, fmt.Sprintf("%s: %v", file, err)
		}
	}
	p.status.Source = source
	l.parsed[file] = p
	return p.status
}

//go:embed bundled
var bundledFiles embed.FS

var bundled = sync.OnceValue(func() (all []Status) {
	// The folder is compiled in, so reading it cannot fail.
	folders, _ := bundledFiles.ReadDir("bundled")
	for _, folder := range folders {
		s, _, err := readBundled(folder.Name())
		if err != nil {
			panic(err)
		}
		all = append(all, Status{Skill: s, Source: Bundled})
	}
	return all
})

func readBundled(name string) (Skill, string, error) {
	data, err := bundledFiles.ReadFile(path.Join("bundled", name, FileName))
	if err != nil {
		return Skill{}, "", err
	}
	return Parse(name, data)
}

// Body returns a skill's instructions, with its folder in place of {baseDir}.
func (s Status) Body() (string, error) {
	if s.Source == Bundled {
		_, body, err := readBundled(s.Name)
		return body, err
	}
	_, body, err := Read(s.File)
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.File, err)
	}
	return strings.ReplaceAll(body, "{baseDir}", s.Dir), nil
}

// Named finds a skill, an eligible one first. Letter case does not count, and a
// space, a hyphen and an underscore are the same.
func Named(skills []Status, name string) (found Status, ok bool) {
	for _, s := range skills {
		if s.Name == name && s.Eligible {
			return s, true
		}
		if CommandName(s.Name) == CommandName(name) && !found.Eligible {
			found, ok = s, true
		}
	}
	return found, ok
}

// CommandName returns a skill's name as chat apps allow it after a slash.
func CommandName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == ' ' || r == '.' {
			return '_'
		}
		return r
	}, strings.ToLower(name))
}

// Names lists the names of skills.
func Names(skills []Status) (names []string) {
	for _, s := range skills {
		names = append(names, s.Name)
	}
	return names
}
