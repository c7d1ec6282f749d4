package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
)

type listArgs struct {
	Path string `json:"path,omitzero"`
}

func (a listArgs) location() string { return a.Path }

func (p pager) list(ctx context.Context, root folder, name string, _ listArgs) (string, error) {
	out := listing{limit: p.pageBytes(ctx)}
	entry, err := root.Stat(name)
	entries := []backend.Entry{entry}
	if err == nil && entry.Mode.IsDir() {
		entries, err = root.List(name)
	}
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		line := entry.Name + "/"
		if entry.Mode&fs.ModeSymlink != 0 {
			line = entry.Name + " (a link)"
		} else if !entry.Mode.IsDir() {
			line = fmt.Sprintf("%s (%d bytes)", entry.Name, entry.Size)
		}
		if out.add(line) != nil {
			break
		}
	}
	return out.result("The folder is empty.", nil)
}

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitzero"`
}

func (a globArgs) location() string { return a.Path }

func (p pager) glob(ctx context.Context, root folder, name string, args globArgs) (string, error) {
	out := listing{limit: p.pageBytes(ctx)}
	return out.result("No file matches.", walk(ctx, root, name, args.Pattern, &out, func(file string) error { return out.add(root.prefix + file) }))
}

// walk visits the files below start that match a pattern, or all for "". A pattern
// without a slash matches at any depth. The folders that it does not enter are noted in out.
func walk(ctx context.Context, root folder, start, pattern string, out *listing, visit func(file string) error) error {
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, filepath.ToSlash(root.Dir)+"/"), "./")
	// In a pattern, the backslash of a byte such as \xe9 needs one of its own.
	pattern = workspace.EscapedByte().ReplaceAllString(pattern, `\$0`)
	if pattern == "" {
		pattern = "*"
	}
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a file pattern; close every [ and {", pattern)
	}
	if slices.Contains(strings.Split(pattern, "/"), "..") || path.IsAbs(pattern) {
		return fmt.Errorf("the pattern %q leaves the folder that is searched; name that in path", pattern)
	}
	// Models write a pattern from the start of the search, or from the top.
	look := workspace.Look(pattern)
	literal := strings.TrimPrefix(look, "**/")
	fits := func(file string) bool {
		// A name may itself have brackets.
		return literal == workspace.Look(path.Base(file)) || doublestar.MatchUnvalidated(pattern, workspace.Escape(file)) || doublestar.MatchUnvalidated(look, workspace.Look(file))
	}
	matches := func(file string) bool { return fits(strings.TrimPrefix(file, start+"/")) || fits(file) }
	var enter func(at string, entry backend.Entry) error
	enter = func(at string, entry backend.Entry) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case at != start && (entry.Mode.IsDir() && skipped[entry.Name] || isLinkedFolder(root, at, entry)):
			out.leaveOut(whyNotNamed, root.prefix+at+"/")
			return nil
		case !entry.Mode.IsDir() && matches(at):
			return visit(at)
		case !entry.Mode.IsDir():
			return nil
		}
		entries, err := root.List(at)
		if err != nil && at == start {
			return err
		} else if err != nil {
			out.leaveOut(whyUnreadable, root.prefix+at+"/")
		}
		for _, entry := range entries {
			if err := enter(path.Join(at, entry.Name), entry); err != nil {
				return err
			}
		}
		return nil
	}
	entry, err := root.Stat(start)
	if err == nil {
		err = enter(start, entry)
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func isLinkedFolder(root folder, name string, entry backend.Entry) bool {
	if entry.Mode&fs.ModeSymlink == 0 {
		return false
	}
	target, err := root.Stat(name)
	return err == nil && target.Mode.IsDir()
}

// skipped folders are searched only when named.
var skipped = map[string]bool{".git": true, "node_modules": true, ".chela": true}
