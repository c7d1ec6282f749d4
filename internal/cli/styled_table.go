package cli

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat/markdown"
)

const (
	cellGap = " │ "
	// wholeWord is the longest word that a column must hold unbroken.
	wholeWord = 14
)

var lineBreakTag = lazy.Regexp(`(?i)<br ?/?>`)

// drawTable lays out lines that begin with a bar. Cells wrap to fit the width, and if that
// would break words, each row becomes a list.
func drawTable(source []string, width int) string {
	if len(source) < 2 || !markdown.IsTableRule(strings.TrimSpace(source[1])) {
		var out strings.Builder
		for _, line := range source {
			out.WriteString(inline(line) + "\n")
		}
		return out.String()
	}
	var rows [][]string
	var widths, least []int
	for _, line := range slices.Concat(source[:1], source[2:]) {
		row := markdown.Cells(strings.TrimSpace(line))
		for i, cell := range row {
			parts := lineBreakTag().Split(strings.NewReplacer(`\|`, "|", "\t", " ").Replace(cell), -1)
			if i == len(widths) {
				widths, least = append(widths, 1), append(least, 1)
			}
			for j, part := range parts {
				parts[j] = inline(strings.TrimSpace(part))
				widths[i] = max(widths[i], columns(parts[j]))
				for word := range strings.FieldsSeq(parts[j]) {
					least[i] = max(least[i], min(columns(word), wholeWord))
				}
			}
			row[i] = strings.Join(parts, "\n")
		}
		rows = append(rows, row)
	}
	for i, row := range rows {
		rows[i] = append(row, make([]string, len(widths)-len(row))...)
	}
	if !narrow(widths, least, width-columns(cellGap)*(len(widths)-1)) {
		return drawRecords(rows, width)
	}
	return drawGrid(rows, widths, markdown.Cells(strings.TrimSpace(source[1])))
}

// narrow takes from the widest columns until all fit in room, and reports whether they do.
func narrow(widths, least []int, room int) bool {
	for i := range widths {
		widths[i] = max(least[i], min(widths[i], room))
	}
	for _, width := range widths {
		room -= width
	}
	for ; room < 0; room++ {
		widest := -1
		for i, width := range widths {
			if width > least[i] && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return false
		}
		widths[widest]--
	}
	return true
}

func drawGrid(rows [][]string, widths []int, rules []string) string {
	var dashes, drawn []string
	for _, width := range widths {
		dashes = append(dashes, strings.Repeat("─", width))
	}
	rule, between := styled(dim, strings.Join(dashes, "─┼─"))+"\n", ""
	rules = append(rules, make([]string, len(widths))...)
	for n, row := range rows {
		cells, height := make([][]string, len(row)), 1
		for i, cell := range row {
			if n == 0 {
				cell = styled(bold, cell)
			}
			cells[i] = wrap(cell, widths[i])
			height = max(height, len(cells[i]))
		}
		if n > 0 && height > 1 {
			between = rule
		}
		var out strings.Builder
		for y := range height {
			line := make([]string, len(row))
			for i, cell := range cells {
				if y < len(cell) {
					line[i] = cell[y]
				}
				line[i] = align(line[i], widths[i], strings.TrimSpace(rules[i]))
			}
			out.WriteString(strings.TrimRight(strings.Join(line, styled(dim, cellGap)), " ") + "\n")
		}
		drawn = append(drawn, out.String())
	}
	return drawn[0] + rule + strings.Join(drawn[1:], between)
}

// align pads a cell as the colons of its column's rule ask.
func align(cell string, width int, rule string) string {
	space, before := max(0, width-columns(cell)), 0
	if strings.HasSuffix(rule, ":") {
		before = space
		if strings.HasPrefix(rule, ":") {
			before /= 2
		}
	}
	return strings.Repeat(" ", before) + cell + strings.Repeat(" ", space-before)
}

func drawRecords(rows [][]string, width int) string {
	if len(rows) == 1 {
		rows = append(rows, make([]string, len(rows[0])))
	}
	var records []string
	for _, row := range rows[1:] {
		var out strings.Builder
		for i, cell := range row {
			if name := rows[0][i]; name != "" {
				cell = styled(bold, name+":") + " " + cell
			}
			out.WriteString(strings.Join(wrap(cell, width-2), "\n  ") + "\n")
		}
		records = append(records, out.String())
	}
	return strings.Join(records, styled(dim, strings.Repeat("─", min(width, ruleWidth)))+"\n")
}
