package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

type editArgs struct {
	Path    string `json:"path"`
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

func editTool(open opener) *tool.Tool {
	t := changes[editArgs](define(open, "edit", "Replace or remove one exact, unique piece of text in a file.", edit))
	t.Example = llm.Example{Request: "In rota.md it should be Tuesday, not Monday", Args: `{"path": "rota.md", "oldText": "Monday", "newText": "Tuesday"}`}
	return t
}

func (a editArgs) location() string { return a.Path }

func (a editArgs) describe() string { return "replacing:\n" + a.OldText + "\nwith:\n" + a.NewText }

// edit works on the file's own bytes, so that all else in it stays as it was.
func edit(ctx context.Context, root folder, name string, args editArgs) (string, error) {
	if strings.Contains(args.NewText, secret.Mask) {
		return "", errMasked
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
	before, after := args.OldText, args.NewText
	if isUTF16(data) {
		return "", fmt.Errorf("%s is UTF-16; read it and write it anew", name)
	}
	// The model read the file with LF line ends, whatever it has.
	if bytes.Contains(data, []byte("\r\n")) && bytes.Contains(data, []byte(toCRLF.Replace(before))) {
		before, after = toCRLF.Replace(before), toCRLF.Replace(after)
	}
	switch n := bytes.Count(data, []byte(before)); {
	case before == "" && len(data) > 0:
		return "", errors.New("oldText is empty; give the text to replace")
	case n == 0:
		// However it is encoded, more than this is too long to quote.
		data = data[:min(len(data), 8*maxQuotedBytes)]
		return "", fmt.Errorf("oldText is not in %s; call edit again with text that is copied exactly from the file%s", name, quote(turn.From(ctx), textfile.Decode(data)))
	case n > 1:
		return "", fmt.Errorf("oldText occurs %d times in %s; include more of the text around it", n, name)
	}
	if err := root.Apply(backend.Change{Name: name, Data: bytes.Replace(data, []byte(before), []byte(after), 1)}); err != nil {
		return "", err
	}
	return "Edited " + name + ".", nil
}
