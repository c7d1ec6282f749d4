package manual

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/chela-agent/chela/docs"
	"github.com/chela-agent/chela/internal/base/lazy"
)

// A section is the text under one heading.
type section struct{ page, title, text string }

// forDevelopers are the pages that say nothing about using Chela.
var forDevelopers = []string{"architecture.md", "benchmarks.md", "methods.md"}

var link = lazy.Regexp(`\[([^\]]+)\]\([^h)][^)]*\)`)

func sections() (all []section, err error) {
	err = fs.WalkDir(docs.Pages, ".", func(page string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || slices.Contains(forDevelopers, page) {
			return err
		}
		text, err := docs.Pages.ReadFile(page)
		all = append(all, split(page, string(text))...)
		return err
	})
	return all, err
}

// split cuts a page at its headings. A section's title begins with that of its page.
func split(page, text string) (all []section) {
	var fenced bool
	for line := range strings.Lines(text) {
		fenced = fenced != strings.HasPrefix(line, "```")
		if heading := !fenced && strings.HasPrefix(line, "#"); heading {
			title := strings.TrimSpace(strings.TrimLeft(line, "#"))
			if len(all) > 0 {
				title = all[0].title + ": " + title
			}
			all = append(all, section{page: page, title: title})
		} else if len(all) > 0 {
			all[len(all)-1].text += line
		}
	}
	return all
}

// A block is a paragraph, a piece of code, an item of a list or a row of a table.
type block struct {
	text string
	// head is the head of a row's table.
	head string
}

func blocks(text string) (all []block) {
	var fenced bool
	var head string
	lines := strings.Split(link().ReplaceAllString(text, "$1"), "\n")
	for i, line := range lines {
		switch {
		case fenced:
			all[len(all)-1].text += "\n" + line
		case strings.TrimSpace(line) == "":
			head = ""
		case strings.HasPrefix(line, "|---"):
		case i+1 < len(lines) && strings.HasPrefix(lines[i+1], "|---"):
			head = line
		default:
			all = append(all, block{line, head})
		}
		fenced = fenced != strings.HasPrefix(line, "```")
	}
	return all
}
