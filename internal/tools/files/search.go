package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
)

// A listing collects lines up to one page.
type listing struct {
	strings.Builder
	limit int
}

// add returns [fs.SkipAll] once the page is full.
func (l *listing) add(line string) error {
	if l.Len()+len(line) > l.limit {
		l.WriteString("[There is more: narrow the path or pattern.]")
		return fs.SkipAll
	}
	l.WriteString(line + "\n")
	return nil
}

func (l *listing) result(empty string, err error) (string, error) {
	if l.Len() == 0 && err == nil {
		return empty, nil
	}
	return l.String(), err
}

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
	return out.result("No file matches.", walk(ctx, root, name, args.Pattern, func(file string) error { return out.add(root.prefix + file) }))
}

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitzero"`
	Glob       string `json:"glob,omitzero" jsonschema:"only these files"`
	IgnoreCase bool   `json:"ignoreCase,omitzero"`
}

func (a grepArgs) location() string { return a.Path }

func (p pager) grep(ctx context.Context, root folder, name string, args grepArgs) (string, error) {
	if args.IgnoreCase {
		args.Pattern = "(?i)" + args.Pattern
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", fmt.Errorf("%w; put a backslash before characters meant literally", err)
	}
	out := listing{limit: p.pageBytes(ctx)}
	return out.result("No line matches.", walk(ctx, root, name, args.Glob, func(file string) error {
		text, err := readText(root, file)
		if err != nil && file == name {
			// Only a file that was asked for by name fails. Other unreadable files are passed over.
			return err
		}
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimSuffix(line, "\n")
			if at := pattern.FindStringIndex(line); at != nil {
				if err := out.add(fmt.Sprintf("%s:%d:%s", root.prefix+file, number, textfile.Tail(line[:at[0]], 150)+textfile.Head(line[at[0]:], 350))); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

// walk visits the files below start that match a pattern, or all for "". A pattern
// without a slash matches at any depth.
func walk(ctx context.Context, root folder, start, pattern string, visit func(file string) error) error {
	pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, root.path+"/"), "./")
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
	matches := func(file string) bool {
		return doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(file, start+"/")) || doublestar.MatchUnvalidated(pattern, file)
	}
	var enter func(at string, entry backend.Entry) error
	enter = func(at string, entry backend.Entry) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !entry.Mode.IsDir() && matches(at):
			return visit(at)
		case !entry.Mode.IsDir() || at != start && skipped[entry.Name]:
			return nil
		}
		entries, err := root.List(at)
		if err != nil && at == start {
			return err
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

// skipped folders are searched only when named.
var skipped = map[string]bool{".git": true, "node_modules": true, ".chela": true}
