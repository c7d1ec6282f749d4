package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/data/backend"
)

// appendLines starts the text on a line of its own, with the line ends that the file has.
func appendLines(ctx context.Context, root folder, name, text string) (string, error) {
	end, err := beginChange(ctx, root.Folder, name)
	if err != nil {
		return "", err
	}
	defer end()
	old, err := root.Read(name)
	done := "Added to " + name + "."
	if errors.Is(err, fs.ErrNotExist) {
		done, err = "Created "+name+".", checkNoSimilarName(root, name)
	}
	if err != nil {
		return "", err
	}
	if isUTF16(old) {
		return "", fmt.Errorf("%s is UTF-16; read it and write it anew", name)
	}
	if isBinary(old) {
		return "", &binaryError{name, int64(len(old))}
	}
	if !utf8.Valid(old) && strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "", fmt.Errorf("nothing was added, because %s is not UTF-8 and the text would be garbled in it; convert the file first, with iconv for instance", name)
	}
	text = strings.TrimSuffix(text, "\n") + "\n"
	if len(old) > 0 && old[len(old)-1] != '\n' && text[0] != '\n' {
		text = "\n" + text
	}
	if bytes.Contains(old, []byte("\r\n")) {
		text = toCRLF.Replace(text)
	}
	if err := root.Apply(backend.Change{Name: name, Data: slices.Concat(old, []byte(text))}); err != nil {
		return "", err
	}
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
