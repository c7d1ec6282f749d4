package markdown

import (
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// maxPadding keeps one long cell from stretching every row.
const maxPadding = 40

var tableRule = lazy.Regexp(`^\|? *:?-+:? *(?:\| *:?-+:? *)*\|?$`)

// findTable returns the lines of a paragraph's first table. Without one, both are its end.
func findTable(lines []string) (start, end int) {
	for i := 1; i < len(lines); i++ {
		if strings.Contains(lines[i-1], "|") && strings.Contains(lines[i], "|") && tableRule().MatchString(lines[i]) {
			end = i
			for end < len(lines) && strings.Contains(lines[end], "|") {
				end++
			}
			return i - 1, end
		}
	}
	return len(lines), len(lines)
}

// cellsOf cuts a row at its bars, except for those in code or behind a backslash.
func cellsOf(row string) (cells []string) {
	row = strings.TrimPrefix(row, "|")
	start := 0
	for i := 0; i < len(row); i++ {
		switch {
		case row[i] == '`':
			marks, size := codeSpan(row[i:])
			i += max(marks, size) - 1
		case row[i] == '|' && (i == 0 || row[i-1] != '\\'):
			cells, start = append(cells, row[start:i]), i+1
		}
	}
	if start < len(row) {
		cells = append(cells, row[start:])
	}
	return cells
}

// row returns a row's cells on as many lines as its breaks ask for.
func (w *writer) row(source string) [][]string {
	lines := [][]string{nil}
	for i, source := range cellsOf(source) {
		cell := writer{references: w.references, addresses: w.addresses, inCell: true}
		cell.inline(strings.ReplaceAll(strings.TrimSpace(source), `\|`, "|"))
		for n, text := range strings.Split(cell.text().WithAddresses(), "\n") {
			if n == len(lines) {
				lines = append(lines, nil)
			}
			if i >= maxColumns && n > 0 {
				lines[0][i] += " " + text
				continue
			}
			lines[n] = append(append(lines[n], make([]string, i-len(lines[n]))...), strings.TrimSpace(text))
		}
	}
	return lines
}

// table lays a table out in columns of a fixed-width font, since chats have none.
func (w *writer) table(source []string) {
	rows := w.row(source[0])
	head := len(rows)
	for _, line := range source[2:] {
		rows = append(rows, w.row(line)...)
	}
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(columns(cell), maxPadding))
		}
	}
	var lines, rule []string
	for _, n := range widths {
		rule = append(rule, strings.Repeat("-", n))
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i] += strings.Repeat(" ", max(0, widths[i]-columns(cell)))
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, " | "), " "))
	}
	w.out.WriteString(strings.Join(slices.Insert(lines, head, strings.Join(rule, "-+-")), "\n"))
}

func columns(text string) (n int) {
	for _, r := range text {
		n++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n++
		}
	}
	return n
}

// Cells returns the cells of a table's row as they were written.
func Cells(row string) []string { return cellsOf(row) }

// IsTableRule reports whether a line is the one below a table's head.
func IsTableRule(line string) bool { return tableRule().MatchString(line) }
