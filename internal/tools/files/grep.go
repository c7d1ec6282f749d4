package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/document"
	"github.com/chela-agent/chela/internal/tool"
)

const (
	// longLine is the length from which a line is searched as a stream.
	longLine = 256 << 10
	// A match is shown with this many bytes before its start, and from it.
	shownBefore, shownAfter = 150, 350
)

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitzero"`
	Glob       string `json:"glob,omitzero" jsonschema:"only these files"`
	IgnoreCase bool   `json:"ignoreCase,omitzero"`
	Encoding   string `json:"encoding,omitzero" jsonschema:"such as gb18030, for a file that is not UTF-8"`
}

func (a grepArgs) location() string { return a.Path }

func (p pager) grepTool(open places) *tool.Tool {
	t := define(open, "grep", "Search files for a regular expression.", p.grep)
	t.Shown = []string{"pattern", "path", "glob", "ignoreCase"}
	return readOnly(t)
}

func (p pager) grep(ctx context.Context, root folder, name string, args grepArgs) (string, error) {
	if apart := norm.NFD.String(args.Pattern); apart != args.Pattern && !strings.ContainsAny(apart, "[\\") {
		// Some programs save an accent apart from its letter.
		args.Pattern += "|" + apart
	}
	if args.IgnoreCase {
		args.Pattern = "(?i)" + args.Pattern
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", fmt.Errorf("%w; put a backslash before characters meant literally", err)
	}
	encoding, err := textfile.ParseEncoding(args.Encoding)
	if err != nil {
		return "", err
	}
	out := &listing{limit: p.pageBytes(ctx)}
	s := searcher{pattern: pattern, encoding: encoding, text: bufio.NewReaderSize(nil, longLine), out: out}
	return out.result("No line matches.", walk(ctx, root, name, args.Glob, out, func(file string) error {
		err := s.search(ctx, root, file)
		if err == nil || file == name || ctx.Err() != nil || errors.Is(err, fs.SkipAll) {
			// Only a file that was asked for by name fails the search.
			return err
		}
		if _, binary := errors.AsType[*binaryError](err); binary {
			out.leaveOut(whyBinary, root.prefix+file)
		} else {
			out.leaveOut(whyUnreadable, root.prefix+file)
		}
		return nil
	}))
}

// A searcher lists the lines that match, in one file after another.
type searcher struct {
	pattern  *regexp.Regexp
	encoding textfile.Encoding
	text     *bufio.Reader
	out      *listing
}

func (s searcher) search(ctx context.Context, root folder, name string) error {
	file, err := backend.OpenFile(ctx, root.Folder, name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	matched := false
	defer func() {
		if !matched {
			backend.Overlook(root.Folder, name)
		}
	}()
	number := 0
	// lines searches a text that goes on from the last, and says in each hit which part it is.
	lines := func(text io.Reader, part string) error {
		for s.text.Reset(text); ; {
			shown, found, err := s.nextLine()
			if errors.Is(err, io.EOF) {
				return nil
			}
			number++
			if found && err == nil {
				matched = true
				err = s.out.add(fmt.Sprintf("%s:%d:%s%s", root.prefix+name, number, part, shown))
			}
			if err != nil {
				return err
			}
		}
	}
	if d, isDocument, err := convert(ctx, name, file); err != nil {
		return unreadable(name, err)
	} else if isDocument {
		return s.searchParts(d, root.prefix+name, lines)
	}
	text, err := textOf(ctx, name, file, s.encoding)
	if err == nil {
		err = lines(text, "")
	}
	if err == nil && text.Guess() != "" {
		s.out.note(fmt.Sprintf("Not UTF-8, so searched as %s unless encoding names another", text.Guess()), root.prefix+name)
	}
	return err
}

// convert returns the text of a document. A web page is searched as its source, by which it is changed.
func convert(ctx context.Context, name string, file io.ReadSeeker) (d document.Document, isDocument bool, err error) {
	source, release, err := document.Load(ctx, name, file)
	defer release()
	if source.Format == document.HTML {
		_, err = file.Seek(0, io.SeekStart)
		return d, false, err
	} else if err != nil || source.Format == "" {
		return d, false, err
	}
	d, err = document.Convert(ctx, source)
	return d, true, err
}

func (s searcher) searchParts(d document.Document, name string, lines func(io.Reader, string) error) error {
	for _, part := range d.Parts {
		if err := lines(strings.NewReader(part.String()), strings.ReplaceAll(part.Heading(), "\n", " ")); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(d.Parts, func(p document.Part) bool { return p.Scan }) {
		s.out.leaveOut("scanned pages, which read shows", name)
	}
	return nil
}

// nextLine searches one line, and returns [io.EOF] if there is none.
func (s searcher) nextLine() (shown string, found bool, err error) {
	line, err := s.text.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return s.searchLong(bytes.Clone(line))
	} else if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
		return "", false, err
	}
	line = bytes.TrimSuffix(line, []byte("\n"))
	at := s.pattern.FindIndex(line)
	if at == nil {
		return "", false, nil
	}
	return excerpt(line, at[0]), true, nil
}

func excerpt(line []byte, at int) string {
	return textfile.Tail(string(line[:at]), shownBefore) + textfile.Head(string(line[at:]), shownAfter)
}

// searchLong searches the line that begins with start and goes on in s.text.
func (s searcher) searchLong(start []byte) (shown string, found bool, err error) {
	line := &lineReader{text: s.text, window: start}
	at := s.pattern.FindReaderIndex(line)
	if at != nil && at[0] >= line.dropped {
		line.fill()
	}
	switch {
	case at == nil:
	case at[0] >= line.dropped:
		shown = strings.ToValidUTF8(excerpt(line.window, at[0]-line.dropped), "")
	default:
		shown = fmt.Sprintf("[A long match: read this line with skip %d.]", at[0])
	}
	if !line.ended {
		_, line.err = skipLines(s.text, 1)
	}
	return shown, at != nil, line.err
}

// A lineReader gives the characters of one line, and remembers the latest.
type lineReader struct {
	text *bufio.Reader
	// window is the line from byte dropped on, and next the position in it.
	window        []byte
	dropped, next int
	ended         bool
	err           error
}

// fill reads on if the window is nearly used up.
func (l *lineReader) fill() {
	if l.ended || len(l.window)-l.next > shownAfter {
		return
	}
	old := max(l.next-longLine/2, 0)
	more, err := l.text.ReadSlice('\n')
	l.window = append(append(l.window[:0], l.window[old:]...), bytes.TrimSuffix(more, []byte("\n"))...)
	l.dropped, l.next = l.dropped+old, l.next-old
	l.ended = !errors.Is(err, bufio.ErrBufferFull)
	if l.ended && !errors.Is(err, io.EOF) {
		l.err = err
	}
}

func (l *lineReader) ReadRune() (r rune, size int, err error) {
	l.fill()
	if l.next == len(l.window) {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRune(l.window[l.next:])
	l.next += size
	return r, size, nil
}
