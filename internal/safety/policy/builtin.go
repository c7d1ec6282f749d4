package policy

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/tool"
)

// SetBuiltin says which tools are Chela's own, as opposed to a plugin's or a program's.
func (p *Tools) SetBuiltin(tools []*tool.Tool) {
	for _, t := range tools {
		if name := tool.Canonical(t.Name); !slices.Contains(coreTools, name) {
			p.builtin = append(p.builtin, name)
		}
	}
}

// names is namesTool, with all of Chela's own tools in "group:openclaw".
func (p *Tools) names(patterns []string, name string) bool {
	return namesTool(patterns, name) || p.inOwnGroup(patterns, name)
}

func (p *Tools) inOwnGroup(patterns []string, name string) bool {
	parent, _, _ := strings.Cut(name, tool.ShortcutSeparator)
	return slices.Contains(p.builtin, parent) &&
		slices.ContainsFunc(patterns, func(pattern string) bool { return strings.EqualFold(strings.TrimSpace(pattern), "group:openclaw") })
}

// allowIgnored reports an allow list that names none of Chela's own tools. Such a
// list is taken to add a plugin's tools, not to remove all others.
func (p *Tools) allowIgnored(r Rules) bool {
	own := slices.Concat(coreTools, p.builtin)
	if slices.ContainsFunc(r.Allow, func(pattern string) bool {
		parent, _, isShortcut := strings.Cut(strings.ToLower(pattern), tool.ShortcutSeparator)
		return strings.HasPrefix(parent, mcpPrefix) || isShortcut && slices.Contains(own, parent)
	}) {
		return false
	}
	return len(r.Allow) > 0 && !slices.ContainsFunc(own, func(name string) bool { return namesTool(r.Allow, name) })
}

// GroupOf returns the group of one of Chela's own tools, "other" if it is in none,
// and "" for any other tool.
func (p *Tools) GroupOf(name string) string {
	for group, members := range groups {
		if slices.Contains(members, name) {
			return group
		}
	}
	if slices.Contains(coreTools, name) || slices.Contains(p.builtin, name) {
		return "other"
	}
	return ""
}
