package patch

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
)

var (
	envelopeStart = lazy.Regexp(`^(\s*\*\*\* Begin Patch|\*\*\* (Add|Update|Delete) File:)`)
	gitHeader     = lazy.Regexp(`^diff --git ("a/.*"|a/.*|\S+) ("b/.*"|b/.*|\S+)$`)
	// gitVersion follows "-- " at the end of a mailed patch.
	gitVersion = lazy.Regexp(`^\d+\.\d+`)
	// epoch is the time that "diff -N" gives a missing file, in any zone.
	epoch     = lazy.Regexp(`\t(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)? `)
	gitDetail = lazy.Regexp(`^(rename from|rename to|copy from|new file mode|deleted file mode|new mode|Binary files|GIT binary) (.*)`)
)

// envelope reads a line of the "*** Begin Patch" format. What lies around the
// envelope, such as a code fence, is passed over.
func (p *parser) envelope(line string) error {
	marker, name, _ := strings.Cut(strings.TrimRight(line, " \t*"), ":")
	if p.file == nil {
		marker = strings.TrimSpace(marker)
	}
	name = strings.TrimSpace(name)
	switch {
	case marker == "*** Begin Patch", marker == "*** End Patch":
		p.file, p.hunk, p.enveloped = nil, nil, marker == "*** Begin Patch"
	case name == "" && (strings.HasSuffix(marker, " File") || marker == "*** Move to") && strings.HasPrefix(marker, "*** ") && marker != "*** End of File":
		return errors.New("give the file's path after the colon")
	case marker == "*** Add File":
		p.startFile("", name)
	case marker == "*** Update File":
		p.startFile(name, name)
	case marker == "*** Delete File":
		p.startFile(name, "")
	case p.file == nil && (!p.enveloped || marker == ""), p.hunk == nil && line == "":
	case p.file == nil:
		return errors.New(`expected "*** Add File: path", "*** Update File: path" or "*** Delete File: path"`)
	case marker == "*** Move to" && p.file.From != "" && p.file.To != "":
		p.file.To = name
	case marker == "*** End of File":
		if p.hunk != nil {
			p.hunk.AtEnd, p.hunk = true, nil
		}
	case strings.HasPrefix(line, "@@"):
		p.startHunk(line)
	default:
		if p.hunk == nil {
			p.startHunk("@@")
		}
		return p.hunkLine(line)
	}
	return nil
}

// unified reads a line of a unified diff.
func (p *parser) unified(line string) error {
	// Within a hunk, only the @@ tells a header from a removed "-- " and an added "++ ".
	header := strings.HasPrefix(line, "--- ") && p.ahead(1, "+++ ") && (p.hunk == nil || p.ahead(2, "@@"))
	switch m := gitHeader().FindStringSubmatch(line); {
	case m != nil:
		p.startFile(paths(m[1], m[2]))
		p.git = true
	case header:
		from, to := paths(line[4:], p.lines[p.at+1][4:])
		p.at++
		switch {
		case p.git && (to == p.file.To || from == p.file.From):
			p.file.From, p.file.To = from, to
		case from != "" && to != "":
			// Two names, as in "diff -u x.orig x", mean a change to the second and no move.
			p.startFile(to, to)
		default:
			p.startFile(from, to)
		}
		p.git = false
	case strings.HasPrefix(line, "@@"):
		if p.file == nil {
			return errors.New(`name the file first, with the lines "--- a/path" and "+++ b/path"`)
		}
		p.git = false
		p.startHunk(line)
	case strings.HasPrefix(line, "```"), line == "-- " && p.at+1 < len(p.lines) && gitVersion().MatchString(p.lines[p.at+1]):
		p.hunk = nil
	case p.hunk != nil && (strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "Index: ")):
		p.file, p.hunk = nil, nil
	case p.hunk != nil:
		return p.hunkLine(line)
	case p.git:
		return p.gitDetail(line)
	}
	return nil
}

func (p *parser) ahead(n int, prefix string) bool {
	return p.at+n < len(p.lines) && strings.HasPrefix(p.lines[p.at+n], prefix)
}

func (p *parser) gitDetail(line string) error {
	m := gitDetail().FindStringSubmatch(line)
	if m == nil {
		return nil
	}
	switch m[1] {
	case "rename from":
		p.file.From = unquote(m[2])
	case "rename to":
		p.file.To = unquote(m[2])
	case "deleted file mode":
		p.file.To = ""
	case "new file mode", "new mode":
		mode, ok := map[string]fs.FileMode{"100644": 0o644, "100755": 0o755}[m[2]]
		if !ok {
			return errors.New("only regular files can be patched; use a command")
		}
		p.file.Mode = mode
		if m[1] == "new file mode" {
			p.file.From = ""
		}
	default:
		return errors.New("copies and binary files cannot be patched; use a command")
	}
	return nil
}

// paths returns the names in a pair of headers, without git's a/ and b/.
func paths(from, to string) (string, string) {
	from, to = present(from), present(to)
	if (from == "" || strings.HasPrefix(from, "a/")) && (to == "" || strings.HasPrefix(to, "b/")) {
		return strings.TrimPrefix(from, "a/"), strings.TrimPrefix(to, "b/")
	}
	return from, to
}

// present returns the name in a header, or "" for a file that is not there.
func present(header string) string {
	if epoch().MatchString(header) {
		return ""
	}
	return unquote(header)
}

func unquote(name string) string {
	// A time may follow the name.
	name, _, _ = strings.Cut(name, "\t")
	name = strings.TrimSpace(name)
	if name == "/dev/null" {
		return ""
	}
	if plain, err := strconv.Unquote(name); err == nil {
		return plain
	}
	return name
}
