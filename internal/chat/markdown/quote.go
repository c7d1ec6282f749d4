package markdown

import "strings"

// Block returns Markdown that shows text exactly, as a code block.
func Block(text string) string {
	fence := fenceFor(text, 3)
	return fence + "\n" + text + "\n" + fence
}

// Literal returns Markdown that shows a short text as code, on one line.
func Literal(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	fence := fenceFor(text, 1)
	return fence + text + fence
}

// fenceFor returns more backticks than text has in a row.
func fenceFor(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
