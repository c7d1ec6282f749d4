package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

type editArgs struct {
	Path     string `json:"path"`
	OldText  string `json:"oldText"`
	NewText  string `json:"newText"`
	Encoding string `json:"encoding,omitzero" jsonschema:"such as gb18030, for a file that is not UTF-8"`
}

func editTool(open places) *tool.Tool {
	t := changes(define(open, "edit", "Replace or remove one exact, unique piece of text in a file.", edit))
	t.Shown = []string{"path", "oldText", "newText"}
	t.Example = llm.Example{Request: "In rota.md it should be Tuesday, not Monday", Args: `{"path": "rota.md", "oldText": "Monday", "newText": "Tuesday"}`}
	return t
}

func (a editArgs) location() string { return a.Path }

func (a editArgs) describe() string { return "replacing:\n" + a.OldText + "\nwith:\n" + a.NewText }

func edit(ctx context.Context, root folder, name string, args editArgs) (string, error) {
	if strings.Contains(args.NewText, secret.Mask) {
		return "", errMasked
	}
	encoding, err := textfile.ParseEncoding(args.Encoding)
	if err != nil {
		return "", err
	}
	end, err := beginChange(ctx, root.Folder, name)
	if err != nil {
		return "", err
	}
	defer end()
	data, err := root.Read(name)
	if err != nil {
		return "", err
	}
	file, err := openPart(name, data, encoding)
	if err != nil {
		return "", err
	}
	text, before := file.Text(), textfile.Decode([]byte(args.OldText))
	switch n := strings.Count(text, before); {
	case before == "" && text != "":
		return "", errors.New("oldText is empty; give the text to replace")
	case n == 0:
		return "", fmt.Errorf("oldText is not in %s; call edit again with text that is copied exactly from the file%s%s", name, otherEncoding(file.Form), quote(turn.From(ctx), text))
	case n > 1:
		return "", fmt.Errorf("oldText occurs %d times in %s; include more of the text around it", n, name)
	}
	after := strings.Replace(text, before, args.NewText, 1)
	if _, err := save(root, name, file, after); err != nil {
		return "", err
	}
	tool.NoteChange(ctx, tool.Change{Path: root.prefix + name, Before: text, After: after})
	return "Edited " + root.prefix + name + ".", nil
}

func otherEncoding(f textfile.Form) string {
	if f.Marked || f.Encoding == textfile.UTF8 {
		return ""
	}
	return fmt.Sprintf(", and with its encoding if that is not %s", f.Encoding)
}
