package files

import (
	"context"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// pager holds the tools whose output comes in pages.
type pager struct{ maxResultBytes int }

func (p pager) pageBytes(ctx context.Context) int {
	return turn.From(ctx).ResultBytes(p.maxResultBytes) * 8 / 10
}

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitzero" jsonschema:"first line, from 1"`
	Limit  int    `json:"limit,omitzero" jsonschema:"number of lines"`
	Skip   int    `json:"skip,omitzero" jsonschema:"bytes of the first line to skip"`
}

func (a readArgs) location() string { return a.Path }

func (p pager) readTool(open opener, skills Skills) *tool.Tool {
	t := define(open, "read", "Read a text file or an image.", p.read)
	t.Shown = []string{"path", "offset"}
	t.Example = llm.Example{Request: "When is the train, according to trips/lisbon.md?", Args: `{"path": "trips/lisbon.md"}`}
	return readOnly(p.withSkills(skills, t))
}

func (p pager) read(ctx context.Context, root folder, name string, args readArgs) (string, error) {
	data, err := root.Read(name)
	if err != nil {
		return "", err
	}
	text, err := asText(name, data)
	if err != nil {
		if image, notImage := llm.NewImage(data); notImage == nil {
			tool.Attach(ctx, image)
			return "[An image, attached.]", nil
		}
		return "", err
	}
	return p.page(ctx, name, text, args)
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
		return p.page(turn.With(ctx, t), args.Path, text, args)
	}
	return read
}

func (p pager) page(ctx context.Context, name, text string, args readArgs) (string, error) {
	if text == "" {
		return "", nil
	}
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	first, limit := max(args.Offset, 1)-1, p.pageBytes(ctx)
	if first >= len(lines) {
		return "", fmt.Errorf("offset %d is past the end; %s has %d lines", args.Offset, name, len(lines))
	}
	skipped := len(textfile.Head(lines[first], max(args.Skip, 0)))
	lines[first] = lines[first][skipped:]
	if len(lines[first]) > limit {
		page := textfile.Head(lines[first], limit)
		return fmt.Sprintf("%s\n[The line goes on: read with offset %d and skip %d.]", page, first+1, skipped+len(page)), nil
	}
	var page strings.Builder
	for i, line := range lines[first:] {
		if page.Len()+len(line) > limit || args.Limit > 0 && i == args.Limit {
			return fmt.Sprintf("%s[%d lines in all: read on with offset %d.]", &page, len(lines), first+i+1), nil
		}
		page.WriteString(line)
	}
	return page.String(), nil
}

func readText(root folder, name string) (string, error) {
	data, err := root.Read(name)
	if err != nil {
		return "", err
	}
	return asText(name, data)
}

func asText(name string, data []byte) (string, error) {
	if strings.ContainsRune(textfile.Decode(data[:min(len(data), 8192)]), 0) {
		return "", fmt.Errorf("%s is a binary file of %d bytes; inspect it with a command", name, len(data))
	}
	return textfile.Decode(data), nil
}
