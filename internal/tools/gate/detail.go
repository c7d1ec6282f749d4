package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// maxComparedBytes is the largest file whose change is shown.
	maxComparedBytes = 1 << 20
	// maxDiffLines and maxLineBytes bound what an event tells of one call.
	maxDiffLines = 200
	maxLineBytes = 1000
	tailLines    = 4
)

// subjectKeys are the arguments that say most about a call, in the order that they are read in.
var subjectKeys = []string{"action", "command", "pattern", "query", "url", "path", "name", "task", "title", "when"}

// detail describes a call for a terminal, and is nil for any other turn.
func (p *gatedCall) detail(result string) *turn.ToolDetail {
	if !p.turn.Terminal {
		return nil
	}
	args := cmp.Or(string(p.args), p.call.Args)
	d := &turn.ToolDetail{Subject: textfile.Excerpt(subject(args, p.Secrets.Redact), 300)}
	for line := range strings.Lines(strings.TrimSpace(result)) {
		d.Lines++
		if line = strings.TrimSpace(line); line != "" {
			d.Tail = append(d.Tail[max(0, len(d.Tail)-tailLines+1):], textfile.Excerpt(line, 300))
		}
	}
	var diff []string
	for _, c := range p.changes {
		diff = append(diff, diffLines(c, p.Secrets.Redact)...)
	}
	for _, line := range diff {
		switch line[0] {
		case '+':
			d.Added++
		case '-':
			d.Removed++
		}
		if len(d.Diff) < maxDiffLines {
			if len(line) > maxLineBytes {
				line = textfile.Head(line, maxLineBytes) + "…"
			}
			d.Diff = append(d.Diff, line)
		}
	}
	d.DiffLines = len(diff)
	return d
}

// subject puts a call's arguments in words: the telling ones, or else all that are text or numbers.
func subject(args string, redact func(string) string) string {
	var fields map[string]codec.Raw
	if codec.Unmarshal([]byte(args), &fields) != nil {
		return ""
	}
	words := func(keys []string) (found []string) {
		for _, key := range keys {
			var text string
			switch value := fields[key]; {
			case key == "password" || key == "input":
			case value.Kind() == '0':
				found = append(found, string(value))
			case value.Kind() == '"' && codec.Unmarshal(value, &text) == nil && text != "":
				found = append(found, redact(text))
			}
		}
		return found
	}
	found := words(subjectKeys)
	if found == nil {
		found = words(slices.Sorted(maps.Keys(fields)))
	}
	return strings.Join(found, " ")
}

// diffLines returns a change in the form of [turn.ToolDetail.Diff]. Secrets are masked first, as
// a part of a private key would not be recognised.
func diffLines(c tool.Change, redact func(string) string) []string {
	lines := []string{"=" + c.Path}
	if max(len(c.Before), len(c.After)) > maxComparedBytes || strings.ContainsRune(c.Before, 0) || strings.ContainsRune(c.After, 0) {
		return append(lines, fmt.Sprintf(`\ Not compared: it is no text, or larger than %d MiB.`, maxComparedBytes>>20))
	}
	hunks := strings.Split(udiff.Unified("a", "b", redact(c.Before), redact(c.After)), "\n")
	for _, line := range hunks[min(2, len(hunks)):] {
		if line != "" && line[0] != '\\' {
			lines = append(lines, line)
		}
	}
	return lines
}
