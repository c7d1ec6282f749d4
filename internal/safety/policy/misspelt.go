package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/tool"
)

// Misspelt describes the entries of a list that cover no tool but nearly name one.
// Others may be meant for a tool that is not installed.
func Misspelt(patterns, installed []string) (problems []string) {
	tools := slices.Concat(installed, slices.Sorted(slices.Values(coreTools)))
	words := slices.Clone(tools)
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		words = append(words, "group:"+group)
	}
	for _, pattern := range patterns {
		if strings.Contains(pattern, "*") || slices.ContainsFunc(tools, func(name string) bool { return namesTool([]string{pattern}, name) }) {
			continue
		}
		meant := suggest.Nearest(pattern, words)
		if i := slices.IndexFunc(installed, func(name string) bool { return strings.HasSuffix(name, tool.ShortcutSeparator+pattern) }); i >= 0 {
			meant = installed[i]
		}
		if meant != "" {
			problems = append(problems, fmt.Sprintf("%q names no tool; did you mean %q?", pattern, meant))
		}
	}
	return problems
}
