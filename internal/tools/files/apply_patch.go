package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/files/patch"
	"github.com/chela-agent/chela/internal/turn"
)

type patchArgs struct {
	Input string `json:"input" jsonschema:"a unified diff, or:\n*** Begin Patch\n*** Add File: path\n+line\n*** Update File: path\n*** Move to: new path (optional)\n@@ a line above the change (optional)\n kept\n-removed\n+added\n*** Delete File: path\n*** End Patch"`
}

func patchTool(ps places) *tool.Tool {
	t := tool.New("apply_patch", "Add, change, move and delete files with one patch, all or nothing.", func(ctx context.Context, t *turn.Turn, args patchArgs) (string, error) {
		at, files, err := ps.parsePatch(t, args)
		if err != nil {
			return "", err
		}
		var report string
		err = backend.Afresh(func() error {
			folder, err := ps.open(t, at)
			if err != nil {
				return err
			}
			defer func() { _ = folder.Close() }()
			if err := spellAll(folder, files); err != nil {
				return err
			}
			report, err = applyPatch(ctx, folder.Folder, files)
			return err
		})
		return escaped(report, err)
	})
	t.Class, t.ChecksMask = tool.Undoable, true
	t.OnDemand, t.Synonyms, t.Needs = true, map[string]string{"patch": "input"}, tool.Typed(ps.patchNeeds)
	return t
}

// spellAll gives a patch's files the names that they have in the folder.
func spellAll(root folder, files []patch.File) (err error) {
	for i, given := range files {
		f := &files[i]
		for _, name := range []*string{&f.From, &f.To} {
			if *name != "" && err == nil {
				*name, err = root.spell(*name, true)
			}
		}
		if f.To == f.From && given.To != given.From {
			// The move is to another spelling of the same name.
			f.To = given.To
		}
	}
	return err
}

// parsePatch returns the one folder of a patch, and its files under their names there.
func (ps places) parsePatch(t *turn.Turn, args patchArgs) (in place, files []patch.File, err error) {
	if files, err = patch.Parse(args.Input); err != nil {
		return in, nil, err
	}
	for i := range files {
		for _, name := range []*string{&files[i].From, &files[i].To} {
			if *name == "" {
				continue
			}
			at, err := ps.find(t, *name)
			if err != nil {
				return in, nil, err
			} else if in.Dir != "" && at.Dir != in.Dir {
				return in, nil, fmt.Errorf("this patch changes both %s and %s; make one for each, since each is all or nothing by itself", in.Dir, at.Dir)
			}
			in, *name = at, at.Name
		}
	}
	return in, files, nil
}

func (ps places) patchNeeds(_ context.Context, t *turn.Turn, args patchArgs) ([]tool.Need, error) {
	at, files, err := ps.parsePatch(t, args)
	if err != nil {
		return asking(err)
	}
	var steering []string
	for _, f := range files {
		for _, name := range []string{f.From, f.To} {
			if at.Name = name; name == "" {
				continue
			}
			if what := at.lasting(); what != "" && !slices.Contains(steering, what) {
				steering = append(steering, what)
			}
		}
	}
	if len(steering) == 0 {
		return nil, nil
	}
	return []tool.Need{tool.RiskyInPrivate(fmt.Sprintf("change %s, with this patch:\n%s", strings.Join(steering, ", "), args.Input))}, nil
}

func applyPatch(ctx context.Context, folder backend.Folder, files []patch.File) (string, error) {
	var names []string
	for _, f := range files {
		if f.From != "" {
			names = append(names, f.From)
		}
	}
	end, err := beginChange(ctx, folder, names...)
	if err != nil {
		return "", err
	}
	defer end()
	d := &draft{folder: folder}
	var report []string
	for _, f := range files {
		done, err := d.add(f)
		if err != nil {
			return "", fmt.Errorf("%w. No file was changed", err)
		}
		report = append(report, done)
	}
	// A file that the patch both adds and deletes was never there.
	changes := slices.DeleteFunc(d.changes, func(c backend.Change) bool { return c.Remove && slices.Contains(d.created, c.Name) })
	var noted []tool.Change
	if tool.NotesChanges(ctx) {
		for _, c := range changes {
			old, _ := folder.Read(c.Name) // A new file has no content yet.
			noted = append(noted, tool.Change{Path: c.Name, Before: textfile.Decode(old), After: textfile.Decode(c.Data)})
		}
	}
	if err := folder.Apply(changes...); err != nil {
		return "", err
	}
	for _, c := range noted {
		tool.NoteChange(ctx, c)
	}
	return strings.Join(report, "\n"), nil
}

// A draft is a folder as it will be, so that a patch can touch one file twice.
type draft struct {
	folder  backend.Folder
	changes []backend.Change
	created []string
}

func (d *draft) index(name string) int {
	return slices.IndexFunc(d.changes, func(c backend.Change) bool { return c.Name == name })
}

func (d *draft) put(c backend.Change) {
	if i := d.index(c.Name); i >= 0 {
		d.changes[i] = c
	} else {
		d.changes = append(d.changes, c)
	}
}

// get returns a file, which has Remove set if there is none.
func (d *draft) get(name string) (backend.Change, error) {
	if i := d.index(name); i >= 0 {
		return d.changes[i], nil
	}
	entry, err := d.folder.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return backend.Change{Remove: true}, nil
	case err != nil:
		return backend.Change{}, err
	case entry.Mode.IsDir():
		return backend.Change{}, fmt.Errorf("%s is a folder; a patch names files, one by one", name)
	}
	data, err := d.folder.Read(name)
	return backend.Change{Data: data, Mode: entry.Mode}, err
}

func (d *draft) add(f patch.File) (done string, err error) {
	var file backend.Change
	if f.From != "" {
		if file, err = d.get(f.From); err != nil {
			return "", err
		} else if file.Remove {
			return "", fmt.Errorf("%s does not exist; check the path, or add the file", f.From)
		}
		d.put(backend.Change{Name: f.From, Remove: true})
	}
	if f.To == "" {
		return "Deleted " + f.From + ".", nil
	}
	if there, err := d.get(f.To); err != nil {
		return "", err
	} else if !there.Remove {
		return "", fmt.Errorf("%s already exists; update it, or delete it earlier in the patch", f.To)
	} else if d.index(f.To) < 0 {
		d.created = append(d.created, f.To)
	}
	for i, h := range f.Hunks {
		if slices.ContainsFunc(h.Lines, func(line string) bool { return line[0] == '+' && strings.Contains(line, secret.Mask) }) {
			return "", fmt.Errorf("%s, hunk %d: %w", f.Name(), i+1, errMasked)
		}
	}
	held := len(file.Data)
	for _, c := range d.changes {
		held += len(c.Data)
	}
	if held > workspace.MaxFileBytes {
		return "", fmt.Errorf("with %s, the patch's files are larger than %d MiB together; split the patch", f.Name(), workspace.MaxFileBytes>>20)
	}
	data, err := f.Apply(file.Data)
	d.put(backend.Change{Name: f.To, Data: data, Mode: cmp.Or(f.Mode, file.Mode)})
	switch f.From {
	case "":
		return "Added " + f.To + ".", err
	case f.To:
		return "Updated " + f.To + ".", err
	}
	return "Moved " + f.From + " to " + f.To + ".", err
}
