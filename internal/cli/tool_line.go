package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/turn"
)

// shownDiffLines is how much of a call's diff appears by itself. /diff has more.
const shownDiffLines = 40

var hunkStart = lazy.Regexp(`^@@ -(\d+)\S* \+(\d+)`)

// toolLine tells of a call that has ended: on one line, with the end of its output below it if it
// failed, or its diff.
func toolLine(e turn.Event, width int) string {
	d := cmp.Or(e.Detail, &turn.ToolDetail{})
	mark, outcome, below := styled(green, "✓"), e.Text, ""
	switch {
	case e.Failed:
		mark, outcome = styled(red, "✗"), "failed"
		if strings.HasPrefix(e.Text, "Not run") {
			outcome = "not run"
		}
		tail := d.Tail
		if len(tail) == 0 {
			tail = []string{e.Text}
		}
		for _, line := range tail {
			for _, part := range wrap(oneLine(line, 2*width-10), width-2) {
				below += "  " + styled(dim, part) + "\n"
			}
		}
	case len(d.Diff) > 0:
		outcome, below = fmt.Sprintf("+%d -%d", d.Added, d.Removed), drawDiff(d, shownDiffLines, width)
	case d.Lines > 1 || strings.HasPrefix(outcome, "{") || strings.HasPrefix(outcome, "["):
		outcome = count(max(1, d.Lines), "line")
	case outcome == "":
		outcome = "done"
	}
	name := oneLine(e.Tool, width/2)
	room := width - columns(name) - len("x  . ")
	outcome = oneLine(outcome, max(room/3, room-columns(d.Subject), min(9, room/2)))
	line := mark + " " + styled(bold, name)
	if d.Subject != "" {
		line += " " + oneLine(d.Subject, room-columns(outcome)-1)
	}
	return line + styled(dim, " · "+outcome) + "\n" + below
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return strconv.Itoa(n) + " " + thing
}

// drawDiff numbers and colours up to limit lines of a diff.
func drawDiff(d *turn.ToolDetail, limit, width int) string {
	var out strings.Builder
	var before, after int
	lines, first := d.Diff[:min(limit, len(d.Diff))], true
	for _, line := range lines {
		line = strings.NewReplacer("\t", "    ", "\n", " ").Replace(printable(line))
		if line == "" {
			continue
		}
		number, text := after, line[1:]
		switch line[0] {
		case '=':
			if first = true; text != d.Subject {
				out.WriteString("  " + styled(bold, oneLine(text, width-2)) + "\n")
			}
			continue
		case '@':
			if at := hunkStart().FindStringSubmatch(line); at != nil {
				before, _ = strconv.Atoi(at[1]) // Both are digits.
				after, _ = strconv.Atoi(at[2])
			}
			if !first {
				out.WriteString(styled(dim, "    ⋮") + "\n")
			}
			first = false
			continue
		case '-':
			number = before
			before++
		case '+':
			after++
		case ' ':
			before, after = before+1, after+1
		default:
			out.WriteString("  " + styled(dim, oneLine(text, width-2)) + "\n")
			continue
		}
		for gutter := fmt.Sprintf("%5d ", number); ; gutter = strings.Repeat(" ", len(gutter)) {
			head, rest := cutColumns(text, width-len(gutter)-2)
			out.WriteString(styled(dim, gutter) + styled(diffStyle(line), line[:1]+" "+head) + "\n")
			if text = rest; text == "" {
				break
			}
		}
	}
	if more := d.DiffLines - len(lines); more > 0 {
		out.WriteString(styled(dim, "      … "+count(more, "more line")) + "\n")
	}
	return out.String()
}
