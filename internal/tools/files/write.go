package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// errMasked keeps a file that was read with its keys masked from being written
// back without them.
var errMasked = errors.New("the text contains " + secret.Mask + ", which stands for a value that you cannot see; use edit on the text around it")

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Append  bool   `json:"append,omitzero" jsonschema:"add content as the file's last lines"`
}

type appendArgs struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func writeTool(open opener) *tool.Tool {
	t := changes[writeArgs](define(open, "write", "Create a file, or replace all of one.", write))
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
	if strings.Contains(args.Content, secret.Mask) {
		return "", errMasked
	} else if strings.HasSuffix(args.Path, "/") {
		return "", fmt.Errorf("%s names a folder; write a file in it, which creates it too", args.Path)
	}
	if args.Append {
		return appendLines(ctx, root, name, args.Content)
	}
	if turn.From(ctx).Guided && !gate.ForProgram(ctx) {
		if err := checkKept(ctx, root, name, args.Content); err != nil {
			return "", err
		}
	}
	workspace.Changing.Lock()
	defer workspace.Changing.Unlock()
	if err := root.Apply(backend.Change{Name: name, Data: []byte(args.Content)}); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), name), nil
}

// checkKept refuses to replace a file with content that does not keep most of its lines. A
// small model that is asked to add to a list often writes the new item over the list, unread.
func checkKept(ctx context.Context, root folder, name, content string) error {
	// The start of a file that is far longer than content shows well enough what would be lost.
	old, err := readStart(ctx, root, name, 1<<20+4*len(content))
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

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}
