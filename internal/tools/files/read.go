package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/document"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/llm/picture"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// pager holds the tools whose output comes in pages.
type pager struct{ maxResultBytes int }

func (p pager) pageBytes(ctx context.Context) int {
	return turn.From(ctx).ResultBytes(p.maxResultBytes) * 8 / 10
}

type readArgs struct {
	Path     string `json:"path"`
	Offset   int    `json:"offset,omitzero" jsonschema:"first line, from 1"`
	Limit    int    `json:"limit,omitzero" jsonschema:"number of lines"`
	Skip     int    `json:"skip,omitzero" jsonschema:"bytes of the first line to skip"`
	Encoding string `json:"encoding,omitzero" jsonschema:"such as gb18030, for a file that is not UTF-8"`
	Page     int    `json:"page,omitzero" jsonschema:"one page, sheet or slide of a document, from 1"`
	Image    bool   `json:"image,omitzero" jsonschema:"show that page of a PDF as an image"`
	Password string `json:"password,omitzero" jsonschema:"of a locked PDF or Office file"`
	Entry    string `json:"entry,omitzero" jsonschema:"a file within a zip or a mail"`
	Raw      bool   `json:"raw,omitzero" jsonschema:"the source of HTML, .eml, .ics or .vcf"`
}

func (a readArgs) location() string { return a.Path }

func (p pager) readTool(open places, skills Skills) *tool.Tool {
	t := define(open, "read", "Read text, an image, a PDF or an Office file.", p.read)
	t.Shown = []string{"path", "offset"}
	t.Example = llm.Example{Request: "When is the train, according to trips/lisbon.md?", Args: `{"path": "trips/lisbon.md"}`}
	return readOnly(p.withSkills(skills, t))
}

func (p pager) read(ctx context.Context, root folder, name string, args readArgs) (string, error) {
	encoding, err := textfile.ParseEncoding(args.Encoding)
	if err != nil {
		return "", err
	}
	file, err := backend.OpenFile(ctx, root.Folder, name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if args.Entry == "" {
		return p.readFile(ctx, name, file, args, encoding)
	}
	source, release, err := document.Load(ctx, name, file)
	defer release()
	var entry []byte
	if err == nil {
		entry, err = document.Entry(ctx, source, args.Entry)
	}
	if err != nil {
		return "", unreadable(name, err)
	}
	return p.readFile(ctx, args.Entry, entryFile{bytes.NewReader(entry), entry}, args, encoding)
}

// An entryFile is in memory already, on the share of the file that it came from.
type entryFile struct {
	*bytes.Reader
	data []byte
}

// Whole keeps [document.Load] from waiting for a second share.
func (f entryFile) Whole() []byte { return f.data }

func (p pager) readFile(ctx context.Context, name string, file io.ReadSeeker, args readArgs, encoding textfile.Encoding) (string, error) {
	if !args.Raw {
		source, release, err := document.Load(ctx, name, file)
		defer release()
		if err != nil {
			return "", unreadable(name, err)
		} else if source.Format != "" {
			source.Encoding = encoding
			return p.readDocument(ctx, name, source, args)
		}
	}
	if args.Page > 1 {
		return "", fmt.Errorf("%s has no pages; a long text is read on with offset", name)
	}
	text, err := textOf(ctx, name, file, encoding)
	if binary, ok := errors.AsType[*binaryError](err); ok {
		return showImage(ctx, file, binary)
	} else if err != nil {
		return "", err
	}
	page, err := p.page(ctx, name, text, args)
	if guess := text.Guess(); guess != "" {
		page += "\n" + textfile.Doubt(name, guess)
	} else if strings.ContainsRune(page, utf8.RuneError) {
		page += "\n[Each \ufffd is a damaged character, or one in another encoding, which read can be given.]"
	}
	return page, err
}

func showImage(ctx context.Context, file io.ReadSeeker, binary *binaryError) (string, error) {
	small, err := picture.Read(ctx, file)
	if errors.Is(err, image.ErrFormat) {
		return "", binary
	} else if err != nil {
		return "", fmt.Errorf("%s cannot be shown (%w)", binary.name, err)
	}
	return "[An image, attached.]", tool.Attach(ctx, small)
}

// withSkills lets the read tool load skills by name.
func (p pager) withSkills(skills Skills, read *tool.Tool) *tool.Tool {
	if skills == nil {
		return read
	}
	readFile := read.Run
	read.Run = func(ctx context.Context, t *turn.Turn, raw codec.Raw) (string, error) {
		var args readArgs
		if err := codec.Unmarshal(raw, &args); err != nil {
			return "", err
		}
		text, ok, err := skills.Load(t, args.Path)
		if !ok {
			return readFile(ctx, t, raw)
		} else if err != nil {
			return "", err
		}
		return p.page(turn.With(ctx, t), args.Path, strings.NewReader(text), args)
	}
	return read
}

// page holds no more of a text in memory than it returns.
func (p pager) page(ctx context.Context, name string, stream io.Reader, args readArgs) (string, error) {
	text := bufio.NewReader(stream)
	if args.Offset < 0 {
		lines, err := skipLines(text, math.MaxInt)
		return "", cmp.Or(err, fmt.Errorf("offset counts from the first line; %s has %d lines, so read its end with offset %d", name, lines, max(lines+args.Offset+1, 1)))
	}
	first, limit := max(args.Offset, 1)-1, p.pageBytes(ctx)
	before, err := skipLines(text, first)
	if err != nil {
		return "", err
	}
	if _, err := text.Peek(1); errors.Is(err, io.EOF) && before == 0 {
		return "", nil
	} else if errors.Is(err, io.EOF) {
		return "", fmt.Errorf("offset %d is past the end; %s has %d lines", args.Offset, name, before)
	} else if err != nil {
		return "", err
	}
	skipped, err := skipInLine(text, args.Skip)
	if err != nil {
		return "", err
	}
	// Two bytes more tell a page that ends the text, but for its last newline, from one that does not.
	ahead, err := io.ReadAll(io.LimitReader(text, int64(limit)+2))
	if err != nil {
		return "", err
	}
	lines := strings.SplitAfter(strings.TrimSuffix(string(ahead), "\n"), "\n")
	if len(lines[0]) > limit {
		page := textfile.Head(lines[0], limit)
		return fmt.Sprintf("%s\n[The line goes on: read with offset %d and skip %d.]", page, first+1, skipped+len(page)), nil
	}
	var page strings.Builder
	for i, line := range lines {
		if page.Len()+len(line) > limit || args.Limit > 0 && i == args.Limit {
			rest, err := skipLines(bufio.NewReader(io.MultiReader(bytes.NewReader(ahead), text)), math.MaxInt)
			return fmt.Sprintf("%s[%d lines in all: read on with offset %d.]", &page, first+rest, first+i+1), err
		}
		page.WriteString(line)
	}
	return page.String(), nil
}
