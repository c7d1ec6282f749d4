// Package files is the tools that read, change and search a turn's folder, and those that it is
// granted. They reach nothing else, by path or by link, except to read skills.
package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Feature returns the file tools, and the prompt's part on granted folders.
func Feature(env *feature.Env, b backend.Backend, skills Skills, origins *origin.Keeper) feature.Feature {
	return feature.Feature{Tools: Tools(b, skills, env.MaxResultBytes), Prompt: describeFolders(env, b.Grants, origins)}
}

// Tools returns the file tools. They page their output to stay within maxResultBytes.
// skills may be nil.
func Tools(b backend.Backend, skills Skills, maxResultBytes int) []*tool.Tool {
	p, readable, writable := pager{maxResultBytes}, places{Backend: b, skills: skills}, places{Backend: b, write: true}
	return []*tool.Tool{
		p.readTool(readable, skills),
		writeTool(writable),
		editTool(writable),
		readOnly(define(readable, "ls", "List a folder.", p.list)),
		readOnly(define(readable, "glob", "Find files by name, such as **/*.md.", p.glob)),
		p.grepTool(readable),
		patchTool(writable),
	}
}

var synonyms = map[string]string{"file_path": "path", "old_string": "oldText", "new_string": "newText", "file": "path", "filename": "path"}

// A folder is an open [place].
type folder struct {
	backend.Folder
	place
	// prefix turns a name into a path that works in the next call.
	prefix string
}

// located is the arguments of a tool that works on one path.
type located interface{ location() string }

// define makes a tool of a function that gets the open folder and a name within it.
func define[Args located](ps places, name, description string, run func(context.Context, folder, string, Args) (string, error)) *tool.Tool {
	t := tool.New(name, description, func(ctx context.Context, t *turn.Turn, args Args) (text string, err error) {
		err = backend.Afresh(func() error {
			at, err := ps.find(t, args.location())
			if err != nil {
				return err
			}
			root, err := ps.open(t, at)
			if err != nil {
				return err
			}
			defer func() { _ = root.Close() }()
			name, err := root.spell(at.Name, ps.write)
			if err != nil {
				return err
			}
			text, err = run(turn.With(ctx, t), root, name, args)
			if errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf(`%s does not exist; look for it with ls or glob, whose arguments are like {"pattern": "*.md"}`, args.location())
			}
			return err
		})
		return escaped(text, err)
	})
	t.Synonyms = synonyms
	t.Needs = tool.Typed(func(_ context.Context, t *turn.Turn, args Args) ([]tool.Need, error) {
		at, err := ps.find(t, args.location())
		changer, isChange := any(args).(change)
		if err != nil && !isChange && !errors.As(err, new(*backend.Ungranted)) {
			return nil, nil // The run says why.
		} else if err != nil || !isChange || !t.Outside.Seen() {
			return asking(err)
		}
		// Outside text must leave nothing unasked that lasts as an instruction.
		if what := at.lasting(); what != "" {
			return []tool.Need{tool.RiskyInPrivate(fmt.Sprintf("change %s, %s", what, changer.describe()))}, nil
		}
		return nil, nil
	})
	return t
}

// escaped writes the names in a result so that the model can pass them back.
func escaped(text string, err error) (string, error) {
	if err != nil && !utf8.ValidString(err.Error()) {
		err = errors.New(workspace.Escape(err.Error()))
	}
	return workspace.Escape(text), err
}

// changeCopies is how often a file is in memory while it is changed.
const changeCopies = 4

// beginChange waits for the memory that changing files takes, and then for other changes to end.
func beginChange(ctx context.Context, f backend.Folder, names ...string) (end func(), err error) {
	release, err := backend.Reserve(ctx, f, changeCopies, names...)
	if err != nil {
		return nil, err
	}
	workspace.Changing.Lock()
	return func() {
		workspace.Changing.Unlock()
		release()
	}, nil
}

// change is the arguments of a tool that changes one file.
type change interface {
	located
	describe() string
}

func changes(t *tool.Tool) *tool.Tool {
	t.Class, t.ChecksMask = tool.Undoable, true
	return t
}

func readOnly(t *tool.Tool) *tool.Tool {
	t.Class, t.ReadOnly = tool.Reads, true
	return t
}

// spell returns the name that a file has, for one that looks the same. Whether a change needs
// approval was decided from the name as given, so what lasts as an instruction needs its own.
func (f folder) spell(given string, isChange bool) (string, error) {
	name, err := backend.Spell(f.Folder, given)
	if f.Name = name; err == nil && isChange && name != given && f.lasting() != "" {
		return "", fmt.Errorf("the file's name is spelled %+q; give it in just that way", name)
	}
	return name, err
}
