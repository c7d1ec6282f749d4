// Package patch reads and applies patches as models write them: in the
// "*** Begin Patch" format, or as unified diffs whose numbers may be wrong.
package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// A File is what a patch does to one file.
type File struct {
	// From is empty for a file that is added, and To for one that is deleted.
	From, To string
	Hunks    []Hunk
	// Mode is zero unless the patch sets one.
	Mode fs.FileMode
}

// A Hunk is one change, with the lines around it.
type Hunk struct {
	// Anchors are lines that come before it, in order.
	Anchors []string
	// Numbered says that the patch puts it after the first Offset lines.
	Numbered bool
	Offset   int
	// Lines each begin with ' ', '-' or '+'.
	Lines []string
	// AtEnd says that it ends where the file does.
	AtEnd bool
	// OldBare and NewBare say that the file has no final newline, before and after.
	OldBare, NewBare bool
	// blanks counts the empty lines since its last line. They are context if more follows.
	blanks int
}

// Parse returns the files of a patch, in its order.
func Parse(text string) ([]File, error) {
	p := &parser{lines: strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n"), "\n")}
	read := p.unified
	for _, line := range p.lines {
		if strings.HasPrefix(line, "@@") {
			break
		} else if envelopeStart().MatchString(line) {
			read = p.envelope
		}
	}
	for ; p.at < len(p.lines); p.at++ {
		if err := read(p.lines[p.at]); err != nil {
			return nil, fmt.Errorf("line %d of the patch, %q: %w", p.at+1, textfile.Head(p.lines[p.at], 80), err)
		}
	}
	if p.enveloped {
		return nil, errors.New(`the patch may be cut off; end it with "*** End Patch"`)
	} else if len(p.files) == 0 {
		return nil, errors.New(`the patch names no file; write "*** Begin Patch", then "*** Update File: path" and its hunks, then "*** End Patch"`)
	}
	for _, f := range p.files {
		if f.From == "" && f.To == "" {
			return nil, errors.New("a file of the patch has no name; give its path in the header")
		} else if f.From == f.To && len(f.Hunks) == 0 && f.Mode == 0 {
			return nil, fmt.Errorf("the patch changes nothing in %s; add a hunk that begins with @@", f.From)
		}
		for i, h := range f.Hunks {
			if len(h.Lines) == 0 {
				return nil, fmt.Errorf("%s, hunk %d is empty; give its lines or leave it out", f.Name(), i+1)
			}
		}
	}
	return p.files, nil
}

// Name returns the path by which the patch first calls the file.
func (f *File) Name() string {
	if f.From == "" {
		return f.To
	}
	return f.From
}

type parser struct {
	lines []string
	at    int
	files []File
	// file and hunk are those that take the next line, if any do.
	file *File
	hunk *Hunk
	// enveloped is true between Begin Patch and End Patch.
	enveloped bool
	// git is true between a "diff --git" line and its first hunk.
	git bool
}

func (p *parser) startFile(from, to string) {
	p.files = append(p.files, File{From: from, To: to})
	p.file, p.hunk = &p.files[len(p.files)-1], nil
}

var numbers = lazy.Regexp(`^@@+ *-(\d{1,9})(,\d+)? +\+[\d,]+ *(@@|$)`)

// startHunk reads an @@ line. Its counts are ignored: the lines that follow decide.
func (p *parser) startHunk(header string) {
	if p.hunk == nil || len(p.hunk.Lines) > 0 {
		p.file.Hunks = append(p.file.Hunks, Hunk{})
		p.hunk = &p.file.Hunks[len(p.file.Hunks)-1]
	}
	if m := numbers().FindStringSubmatch(header); m != nil {
		p.hunk.Numbered = true
		p.hunk.Offset, _ = strconv.Atoi(m[1])
		if m[2] != ",0" {
			p.hunk.Offset = max(p.hunk.Offset-1, 0)
		}
	} else if anchor := strings.TrimSpace(strings.Trim(strings.TrimSpace(header), "@")); strings.Trim(anchor, ".,-+ ") != "" {
		p.hunk.Anchors = append(p.hunk.Anchors, anchor)
	}
}

var errUnmarked = errors.New(`each line of a hunk begins with " " (kept), "-" (removed) or "+" (added)`)

func (p *parser) hunkLine(line string) error {
	h := p.hunk
	switch {
	case line == "":
		h.blanks++
	case line[0] == '\\' && len(h.Lines) > 0 && strings.HasPrefix(line, `\ No newline`):
		last := h.Lines[len(h.Lines)-1][0]
		h.OldBare, h.NewBare, h.AtEnd = h.OldBare || last != '+', h.NewBare || last != '-', true
	case p.file.From == "" && line[0] != '+':
		return errors.New(`each line of a new file begins with "+"`)
	case strings.ContainsAny(line[:1], " -+"):
		// Editors and models drop the mark of an empty line.
		blank := " "
		if p.file.From == "" {
			blank = "+"
		}
		for ; h.blanks > 0 && len(h.Lines) > 0; h.blanks-- {
			h.Lines = append(h.Lines, blank)
		}
		h.Lines, h.blanks = append(h.Lines, line), 0
	default:
		return errUnmarked
	}
	return nil
}
