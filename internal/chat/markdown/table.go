package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
	"golang.org/x/text/width"
)

// maxPadding keeps one long cell from stretching every row.
const maxPadding = 40

// table lays a table out in columns of a fixed-width font, since chats have none.
func (w *writer) table(table ast.Node) {
	rows := w.rows(table)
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
	for r, row := range rows {
		for i, cell := range row {
			row[i] += strings.Repeat(" ", max(0, widths[i]-columns(cell)))
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, " | "), " "))
		if r == 0 {
			lines = append(lines, strings.Join(rule, "-+-"))
		}
	}
	w.out.WriteString(strings.Join(lines, "\n"))
}

func (w *writer) rows(parent ast.Node) (rows [][]string) {
	var row []string
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n.Kind() != gfm.KindTableCell {
			rows = append(rows, w.rows(n)...)
			continue
		}
		cell := writer{source: w.source, addresses: w.addresses}
		cell.inlines(n)
		row = append(row, Text{cell.out.String(), cell.spans}.WithAddresses())
	}
	if row != nil {
		rows = append(rows, row)
	}
	return rows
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
