package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/document"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// errMasked keeps a file that was read with its keys masked from being written
// back without them.
var errMasked = errors.New("the text contains " + secret.Mask + ", which stands for a value that you cannot see; use edit on the text around it")

type writeArgs struct {
	Path     string `json:"path"`
	Content  string `json:"content"`
	Append   bool   `json:"append,omitzero" jsonschema:"add content as the file's last lines"`
	Encoding string `json:"encoding,omitzero" jsonschema:"such as gb18030, for a file that is not UTF-8"`
	LineEnds string `json:"lineEnds,omitzero" jsonschema:"lf or crlf, to change those that the file has"`
}

type appendArgs struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func writeTool(open places) *tool.Tool {
	t := changes(define(open, "write", "Create a file, or replace all of one.", write))
	t.Shown = []string{"path", "content"}
	add := tool.NewShortcut("append", "Add to the end of a file or a list.",
		llm.Example{Request: "Add batteries to errands.md", Args: `{"path": "errands.md", "text": "- batteries"}`},
		func(args appendArgs) (writeArgs, error) {
			return writeArgs{Path: args.Path, Content: args.Text, Append: true}, nil
		})
	add.Synonyms = map[string]string{"content": "text", "file_path": "path"}
	t.Shortcuts = []tool.Shortcut{add}
	return t
}

func (a writeArgs) location() string { return a.Path }

func (a writeArgs) describe() string {
	if a.Append {
		return "adding:\n" + a.Content
	}
	return "to read:\n" + a.Content
}

func write(ctx context.Context, root folder, name string, args writeArgs) (string, error) {
	switch {
	case strings.Contains(args.Content, secret.Mask):
		return "", errMasked
	case strings.HasSuffix(args.Path, "/"):
		return "", fmt.Errorf("%s names a folder; write a file in it, which creates it too", args.Path)
	case args.LineEnds != "" && (args.Append || lineEnds[args.LineEnds] == ""):
		return "", errors.New("lineEnds is lf or crlf, and changes a whole file; leave it out to keep those that the file has")
	}
	encoding, err := textfile.ParseEncoding(args.Encoding)
	if err != nil {
		return "", err
	}
	if args.Append {
		return appendLines(ctx, root, name, args.Content, encoding)
	}
	if turn.From(ctx).Guided && !gate.ForProgram(ctx) {
		if err := checkKept(ctx, root, name, args.Content, encoding); err != nil {
			return "", err
		}
	}
	return replace(ctx, root, name, args, encoding)
}

// replace writes a file in the form that it had, which read does not show, unless args ask for another.
func replace(ctx context.Context, root folder, name string, args writeArgs, encoding textfile.Encoding) (string, error) {
	end, err := beginChange(ctx, root.Folder, name)
	if err != nil {
		return "", err
	}
	defer end()
	// What cannot be read as text has no form to keep.
	old, _ := root.Read(name)
	backend.Overlook(root.Folder, name)
	if format := document.FormatOf(name, old); format != "" && !format.IsText() && document.FormatOf(name, []byte(args.Content)) != format {
		return "", fmt.Errorf("%s would be no valid document as plain text; make it with the document tool, or write to a .md or .txt file", name)
	} else if isBinary(old, encoding) {
		old = nil
	}
	file, text := textfile.Open(old, encoding), args.Content
	before := file.Text()
	if lostFinalNewline(before, text) {
		text += "\n"
	}
	if encoding != "" && encoding != file.Encoding || args.LineEnds != "" {
		had := file.Form
		file = textfile.Open(nil, cmp.Or(encoding, had.Encoding))
		file.Marked = file.Marked || had.Marked && file.Encoding == had.Encoding
		file.LineEnd = cmp.Or(lineEnds[args.LineEnds], had.LineEnd)
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	size, err := save(root, name, file, text)
	if err != nil {
		return "", err
	}
	tool.NoteChange(ctx, tool.Change{Path: root.prefix + name, Before: before, After: text})
	if form := file.String(); form != "" {
		name += ", with " + form
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", size, root.prefix+name), nil
}

var lineEnds = map[string]string{"lf": "\n", "crlf": "\r\n"}

// lostFinalNewline reports whether a text is a file written back without the newline that read
// leaves out. A text that neither starts nor ends as the file did is a new one.
func lostFinalNewline(before, after string) bool {
	ends := func(text string) (first, last string, newlines int) {
		body := strings.TrimRight(text, "\n")
		first, _, _ = strings.Cut(body, "\n")
		return first, body[strings.LastIndexByte(body, '\n')+1:], len(text) - len(body)
	}
	firstBefore, lastBefore, had := ends(before)
	first, last, has := ends(after)
	return has < had && last != "" && (first == firstBefore || last == lastBefore)
}

// openPart returns a file of which a part is to change. A wrong encoding would leave it in two.
func openPart(name string, data []byte, encoding textfile.Encoding) (*textfile.File, error) {
	if isBinary(data, encoding) {
		return nil, &binaryError{name, int64(len(data))}
	}
	isUTF8 := utf8.Valid(data) && slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
	if encoding == textfile.UTF8 && textfile.Guess(data) != "" && !mostlyUTF8(data) {
		return nil, fmt.Errorf("%s was not changed, because it is not UTF-8; give the encoding in which read shows it rightly", name)
	} else if isUTF8 && encoding != "" && encoding != textfile.UTF8 {
		return nil, fmt.Errorf("%s was not changed, because it is UTF-8; leave encoding out", name)
	}
	return textfile.Open(data, encoding), nil
}

// mostlyUTF8 reports whether UTF-8 accounts for most of the bytes that are not ASCII, as in a file
// that has a few damaged characters.
func mostlyUTF8(data []byte) bool {
	lead := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			lead += size
		} else if r == utf8.RuneError {
			lead--
		}
		data = data[size:]
	}
	return lead > 0
}

// save gives a file a new text, and returns its size.
func save(root folder, name string, file *textfile.File, text string) (int, error) {
	data, err := file.Revise(text)
	if err != nil {
		return 0, fmt.Errorf("%s was not changed: %w. If it is in another, give that as encoding to edit, or to write with append. Or write all of it with the encoding utf-8", name, err)
	}
	return len(data), root.Apply(backend.Change{Name: name, Data: data})
}

// checkKept refuses to replace a file with content that does not keep most of its lines. A
// small model that is asked to add to a list often writes the new item over the list, unread.
func checkKept(ctx context.Context, root folder, name, content string, encoding textfile.Encoding) error {
	// The start of a file that is far longer than content shows well enough what would be lost.
	old, err := readStart(ctx, root, name, encoding, 1<<20+4*len(content))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	stays := map[string]bool{}
	for line := range strings.Lines(content) {
		stays[strings.TrimSpace(line)] = true
	}
	var kept, lost int
	for line := range strings.Lines(old) {
		line = strings.TrimSpace(line)
		if line != "" && stays[line] {
			kept++
		} else if line != "" {
			lost++
		}
	}
	if lost == 0 || kept > lost {
		return nil
	}
	return fmt.Errorf(`nothing was written, because that would erase what %s holds. To add to it, call append with {"path": %[1]q, "text": "..."}. `+
		`To change a part, call edit with {"path": %[1]q, "oldText": "...", "newText": "..."}%s`, name, quote(turn.From(ctx), old))
}

// maxQuotedBytes is the longest file that an error shows.
const maxQuotedBytes = 600

// quote ends an error with a short file's text, so that the next call can be right. It shows
// nothing to a turn that may not read files.
func quote(t *turn.Turn, text string) string {
	if len(text) > maxQuotedBytes || !t.MayUse("read") {
		return ""
	}
	return ". The file has this text:\n" + text
}
