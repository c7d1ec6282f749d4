package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/tool"
)

// appendLines starts the text on a line of its own, with the line ends that the file has.
func appendLines(ctx context.Context, root folder, name, text string, encoding textfile.Encoding) (string, error) {
	end, err := beginChange(ctx, root.Folder, name)
	if err != nil {
		return "", err
	}
	defer end()
	old, err := root.Read(name)
	done := "Added to " + root.prefix + name + "."
	if errors.Is(err, fs.ErrNotExist) {
		done, err = "Created "+name+".", checkNoSimilarName(root, name)
	}
	if err != nil {
		return "", err
	}
	file, err := openPart(name, old, encoding)
	if err != nil {
		return "", err
	}
	before := file.Text()
	text = strings.TrimSuffix(text, "\n") + "\n"
	if before != "" && !strings.HasSuffix(before, "\n") && text[0] != '\n' {
		text = "\n" + text
	}
	after := before + text
	if _, err := save(root, name, file, after); err != nil {
		return "", err
	}
	tool.NoteChange(ctx, tool.Change{Path: root.prefix + name, Before: before, After: after})
	return done, nil
}

// checkNoSimilarName refuses to start a second list beside one whose name differs only in letter
// case or in its ending.
func checkNoSimilarName(root folder, name string) error {
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	entries, _ := root.List(path.Dir(name)) // A folder that is not there yet has none.
	for _, entry := range entries {
		if !entry.Mode.IsDir() && stem(entry.Name) != "" && strings.EqualFold(stem(entry.Name), stem(path.Base(name))) {
			return fmt.Errorf(`%s does not exist. To add to the file that does, give {"path": %q}. To start another, use write`, name, path.Join(path.Dir(name), entry.Name))
		}
	}
	return nil
}
