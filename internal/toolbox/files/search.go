package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/chela-agent/chela/internal/textfile"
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

func (p pager) list(ctx context.Context, root *os.Root, name string, _ listArgs) (string, error) {
	out := listing{limit: p.pageBytes(ctx)}
	err := fs.WalkDir(root.FS(), name, func(at string, entry fs.DirEntry, err error) error {
		if err != nil || at == name && entry.IsDir() {
			return err
		}
		if entry.IsDir() {
			if err := out.add(entry.Name() + "/"); err != nil {
				return err
			}
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return out.add(fmt.Sprintf("%s (%d bytes)", entry.Name(), info.Size()))
	})
	return out.result("The folder is empty.", err)
}

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitzero"`
}

func (a globArgs) location() string { return a.Path }

func (p pager) glob(ctx context.Context, root *os.Root, name string, args globArgs) (string, error) {
	out := listing{limit: p.pageBytes(ctx)}
	return out.result("No file matches.", walk(ctx, root, name, args.Pattern, out.add))
}

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitzero"`
	Glob       string `json:"glob,omitzero" jsonschema:"only these files"`
	IgnoreCase bool   `json:"ignoreCase,omitzero"`
}

func (a grepArgs) location() string { return a.Path }

func (p pager) grep(ctx context.Context, root *os.Root, name string, args grepArgs) (string, error) {
	if args.IgnoreCase {
		args.Pattern = "(?i)" + args.Pattern
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", fmt.Errorf("%w; put a backslash before characters meant literally", err)
	}
	out := listing{limit: p.pageBytes(ctx)}
	return out.result("No line matches.", walk(ctx, root, name, args.Glob, func(file string) error {
		text, _ := readText(root, file) // binary and unreadable files have no lines
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimSuffix(line, "\n")
			if at := pattern.FindStringIndex(line); at != nil {
				if err := out.add(fmt.Sprintf("%s:%d:%s", file, number, textfile.Tail(line[:at[0]], 150)+textfile.Head(line[at[0]:], 350))); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

// walk visits the files below start that match a pattern, or all for "". A pattern
// without a slash matches at any depth.
func walk(ctx context.Context, root *os.Root, start, pattern string, visit func(file string) error) error {
	if pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, root.Name()+"/"), "./"); pattern == "" {
		pattern = "*"
	}
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a file pattern; close every [ and {", pattern)
	}
	return fs.WalkDir(root.FS(), start, func(at string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && at == start:
			return err
		case err != nil || at != start && entry.IsDir() && skipped[path.Base(at)]:
			return fs.SkipDir
		case !entry.IsDir() && doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(at, start+"/")):
			return visit(at)
		}
		return nil
	})
}

// skipped folders are searched only when named.
var skipped = map[string]bool{".git": true, "node_modules": true, ".chela": true}
