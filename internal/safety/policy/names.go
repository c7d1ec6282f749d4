// Package policy decides what a turn may use.
package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/tool"
)

// TellTool sends another person of the household a message. A role needs it to remind them too.
const TellTool = "tell_person"

// groups may stand for their tools, as "group:<name>".
var groups = map[string][]string{
	"fs":         {"read", "write", "edit", "apply_patch", "ls", "glob", "grep"},
	"runtime":    {"exec", "process"},
	"sessions":   {"sessions_list", "sessions_history", "sessions_send", "sessions_spawn", "session_status", "subagents", "task"},
	"memory":     {"memory_search", "memory_get", "memory_save"},
	"web":        {"web_search", "web_fetch"},
	"media":      {"document", "chart", "image", "image_generate", "tts"},
	"personal":   {"mail", "calendar", "contacts", "connect"},
	"household":  {"set_timezone", "set_profile", "household", TellTool, "offer_choices"},
	"ui":         {"browser", "canvas"},
	"automation": {"cron", "gateway", "settings"},
	"messaging":  {"message"},
	"nodes":      {"nodes"},
}

var profiles = map[string][]string{
	"minimal":   {"session_status"},
	"coding":    {"group:fs", "group:runtime", "group:sessions", "group:memory", "image"},
	"messaging": {"message", "sessions_list", "sessions_history", "sessions_send", "session_status"},
}

// coreTools are OpenClaw's names, which belong to Chela itself whether or not it has the tool.
var coreTools = func() (names []string) {
	for _, group := range groups {
		names = append(names, group...)
	}
	return append(names, "agents_list", "eval")
}()

// mcpPrefix starts a pattern of the form mcp:server:tool.
const mcpPrefix = "mcp:"

// namesTool reports whether any pattern covers a tool: by name, wildcard or group. A
// shortcut such as "cron/remind" is covered by a pattern of that form, and by all that covers its tool.
func namesTool(patterns []string, name string) bool {
	if parent, _, isShortcut := strings.Cut(name, tool.ShortcutSeparator); isShortcut {
		return namesTool(patterns, parent) || slices.ContainsFunc(patterns, func(pattern string) bool { return matches(strings.TrimSpace(pattern), name) })
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = tool.Canonical(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(pattern)), "tool:"))
		if rest, ok := strings.CutPrefix(pattern, mcpPrefix); ok {
			server, remote, _ := strings.Cut(rest, ":")
			pattern = tool.MCPName(server, cmp.Or(remote, "*"))
		}
		switch group, isGroup := strings.CutPrefix(pattern, "group:"); {
		case !isGroup:
			return matches(pattern, name)
		case group == "openclaw":
			return slices.Contains(coreTools, name)
		default:
			return group == "all" || slices.Contains(groups[group], name)
		}
	})
}

// namesShortcutOf reports whether any pattern names a shortcut of a tool. Where that is denied
// the tool itself must be too, since it can do all that the shortcut does.
func namesShortcutOf(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		parent, _, isShortcut := strings.Cut(strings.TrimSpace(pattern), tool.ShortcutSeparator)
		return isShortcut && matches(parent, name)
	})
}

// Names reports whether patterns, which may have groups and wildcards, name a tool.
func Names(patterns []string, name string) bool { return namesTool(patterns, tool.Canonical(name)) }

// matches ignores letter case and takes * for any text.
func matches(pattern, name string) bool {
	// A malformed pattern matches nothing.
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
	return matched || pattern == "*"
}

func anyMatches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}
