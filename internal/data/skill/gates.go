package skill

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A Host is what skills' requirements are held against.
type Host struct {
	// Agent is whose skills they are.
	Agent string
	// Path is where commands look for programs.
	Path string
	// AllowBundled names the bundled skills that may be used. Empty allows all.
	AllowBundled []string
	// Entries are the owner's settings, by skill key.
	Entries map[string]Entry
	// Configured reports whether a key of the config is set to something true.
	Configured func(path string) bool

	// found says where each program was last seen, which is looked at first.
	found map[string]string
}

// An Entry is the owner's settings for one skill, without their secrets.
type Entry struct {
	Disabled bool
	Agents   map[string]bool
	// Env names the variables that are set, and Withheld the secret ones among them that lack hosts.
	Env, Withheld []string
	// HasKey says that there is an API key, and KeyUsable that it has its hosts.
	HasKey, KeyUsable bool
	// KeyVariable returns the variable that stands for the key.
	KeyVariable func(primaryEnv string) string
}

func (h Host) checkRequirements(s *Status) {
	entry := h.Entries[s.Key]
	system := runtime.GOOS
	if system == "windows" {
		system = "win32"
	}
	on, listed := entry.Agents[h.Agent]
	switch {
	case entry.Disabled:
		s.Disabled, s.Reason = true, fmt.Sprintf("skills.entries.%s.enabled is false", s.Key)
	case listed && !on:
		s.Disabled, s.Reason = true, fmt.Sprintf("skills.entries.%s.agents.%s is false", s.Key, h.Agent)
	case s.Source == Bundled && len(h.AllowBundled) > 0 && !slices.Contains(h.AllowBundled, s.Name):
		s.Blocked, s.Reason = true, "skills.allowBundled does not name it"
	case len(s.Requires.OS) > 0 && !slices.Contains(s.Requires.OS, system):
		s.Missing.OS, s.Reason = s.Requires.OS, "it works only on "+strings.Join(s.Requires.OS, " or ")
	case !s.Always:
		s.Reason = strings.Join(h.findMissing(s, entry), "; ")
	}
	s.Eligible = s.Reason == ""
}

// findMissing fills in what is missing, and returns the fixes.
func (h Host) findMissing(s *Status, entry Entry) (fixes []string) {
	s.Missing.Bins = slices.DeleteFunc(slices.Clone(s.Requires.Bins), h.hasProgram)
	if len(s.Missing.Bins) > 0 {
		fixes = append(fixes, "install "+strings.Join(s.Missing.Bins, " and ")+" on the gateway's PATH")
	}
	if len(s.Requires.AnyBins) > 0 && !slices.ContainsFunc(s.Requires.AnyBins, h.hasProgram) {
		s.Missing.AnyBins = s.Requires.AnyBins
		fixes = append(fixes, "install "+strings.Join(s.Missing.AnyBins, " or ")+" on the gateway's PATH")
	}
	// The gateway's own environment does not count, since commands inherit none.
	for _, name := range s.Requires.Env {
		isKey := entry.HasKey && name == entry.KeyVariable(s.PrimaryEnv)
		fix := fmt.Sprintf("set skills.entries.%s.env.%s", s.Key, name)
		switch {
		case slices.Contains(entry.Withheld, name):
			fix = withheldFix(s.Key, name)
		case slices.Contains(entry.Env, name) || isKey && entry.KeyUsable:
			continue
		case isKey:
			fix = fmt.Sprintf("set skills.entries.%s.hosts to where its key may be sent", s.Key)
		case name == s.PrimaryEnv && !entry.HasKey:
			fix = fmt.Sprintf("set skills.entries.%s.apiKey and .hosts for %s", s.Key, name)
		}
		s.Missing.Env, fixes = append(s.Missing.Env, name), append(fixes, fix)
	}
	s.Missing.Config = slices.DeleteFunc(slices.Clone(s.Requires.Config), h.Configured)
	if len(s.Missing.Config) > 0 {
		fixes = append(fixes, "set "+strings.Join(s.Missing.Config, " and ")+" in the config")
	}
	return fixes
}

func (h Host) hasProgram(name string) bool {
	if filepath.IsAbs(name) {
		_, err := exec.LookPath(name)
		return err == nil
	}
	if last, ok := h.found[name]; ok && h.hasProgram(last) {
		return true
	}
	return slices.ContainsFunc(filepath.SplitList(h.Path), func(dir string) bool {
		if !filepath.IsAbs(dir) || !h.hasProgram(filepath.Join(dir, name)) {
			return false
		}
		h.found[name] = filepath.Join(dir, name)
		return true
	})
}
