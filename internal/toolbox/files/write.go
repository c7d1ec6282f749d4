package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/backend"
	"github.com/chela-agent/chela/internal/secret"
	"github.com/chela-agent/chela/internal/workspace"
)

// errMasked keeps a file that was read with its keys masked from being written
// back without them.
var errMasked = errors.New("the text contains " + secret.Mask + ", which stands for a value that you cannot see; use edit on the text around it")

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (a writeArgs) location() string { return a.Path }

func (a writeArgs) describe() string { return "to read:\n" + a.Content }

func write(_ context.Context, root folder, name string, args writeArgs) (string, error) {
	if strings.Contains(args.Content, secret.Mask) {
		return "", errMasked
	} else if strings.HasSuffix(args.Path, "/") {
		return "", fmt.Errorf("%s names a folder; write a file in it, which creates it too", args.Path)
	}
	workspace.Changing.Lock()
	defer workspace.Changing.Unlock()
	if err := root.Apply(backend.Change{Name: name, Data: []byte(args.Content)}); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), name), nil
}

type editArgs struct {
	Path    string `json:"path"`
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

func (a editArgs) location() string { return a.Path }

func (a editArgs) describe() string { return "replacing:\n" + a.OldText + "\nwith:\n" + a.NewText }

// edit works on the file's own bytes, so that all else in it stays as it was.
func edit(_ context.Context, root folder, name string, args editArgs) (string, error) {
	if strings.Contains(args.NewText, secret.Mask) {
		return "", errMasked
	}
	workspace.Changing.Lock()
	defer workspace.Changing.Unlock()
	data, err := root.Read(name)
	if err != nil {
		return "", err
	}
	text, before, after := string(data), args.OldText, args.NewText
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return "", fmt.Errorf("%s is UTF-16; read it and write it anew", name)
	}
	// The model read the file with LF line ends, whatever it has.
	if crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n"); strings.Contains(text, "\r\n") && strings.Contains(text, crlf.Replace(before)) {
		before, after = crlf.Replace(before), crlf.Replace(after)
	}
	switch n := strings.Count(text, before); {
	case before == "" && text != "":
		return "", errors.New("oldText is empty; give the text to replace")
	case n == 0:
		return "", fmt.Errorf("oldText is not in %s; read the file and copy the text exactly", name)
	case n > 1:
		return "", fmt.Errorf("oldText occurs %d times in %s; include more of the text around it", n, name)
	}
	if err := root.Apply(backend.Change{Name: name, Data: []byte(strings.Replace(text, before, after, 1))}); err != nil {
		return "", err
	}
	return "Edited " + name + ".", nil
}
