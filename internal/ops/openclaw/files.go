package openclaw

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/store"
)

// copies has, by a file's new path, the hash of what was copied there.
type copies map[string][]byte

func (im *importer) importFiles(ctx context.Context) error {
	err := im.copyTree(ctx, "skills", im.path("skills"), filepath.Join(im.Home, "skills"))
	for _, a := range im.agents {
		own := im.ours.AgentList()
		switch i := slices.IndexFunc(own, func(o config.Agent) bool { return o.ID == a.id }); {
		case i < 0:
			im.skip("the workspace of "+a.id, "Chela's config has no such agent; add it and import again")
		case !exists(a.workspace):
			im.skip("the workspace of "+a.id, "%s does not exist; put it beside %s and import again", a.workspace, configName)
		case contains(a.workspace, own[i].Workspace) || contains(a.workspace, im.Source) || contains(im.Source, own[i].Workspace):
			im.skip("the workspace of "+a.id, "%s cannot be copied to %s, since one holds the other or OpenClaw's own files; copy what you need", a.workspace, own[i].Workspace)
		default:
			err = errors.Join(err, im.copyTree(ctx, "workspace of "+a.id, a.workspace, own[i].Workspace), im.finishWorkspace(a, own[i].Workspace))
		}
	}
	return err
}

// copyTree never overwrites a file that was changed in Chela.
func (im *importer) copyTree(ctx context.Context, step, from, to string) error {
	if !exists(from) {
		return nil
	}
	from = paths.Resolve(from)
	note := store.State[copies]("openclaw files " + step)
	done, err := note.Get(im.db.Reader)
	if err != nil {
		return err
	} else if done == nil {
		done = copies{}
	}
	var names []string
	// The callback reports each error itself, and returns none.
	_ = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			im.skip(filepath.Join(from, name), "it cannot be read: %v", err)
		} else if !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	for i, name := range names {
		if err = context.Cause(ctx); err != nil {
			break
		}
		if err := im.copyOne(from, to, name, done); err != nil {
			im.skip(filepath.Join(from, name), "%v", err)
		}
		im.Progress(step, i+1, len(names))
	}
	return errors.Join(err, im.db.Update(func(tx *store.Tx) error { return note.Set(tx, done) }))
}

func (im *importer) copyOne(fromDir, toDir, name string, done copies) error {
	from, to := filepath.Join(fromDir, name), filepath.Join(toDir, name)
	theirs, err := fingerprint(from)
	if err != nil || bytes.Equal(theirs, done[name]) {
		return err
	}
	if ours, err := fingerprint(to); bytes.Equal(ours, theirs) {
		done[name] = theirs
		return nil
	} else if !errors.Is(err, fs.ErrNotExist) && (done[name] == nil || !bytes.Equal(ours, done[name])) && !workspace.IsStarter(toDir, name) {
		return errors.New("Chela has its own " + to + "; merge the two by hand")
	}
	if parent := filepath.Dir(to); !contains(toDir, parent) {
		return errors.New(parent + " is a link that leads elsewhere")
	}
	if !im.Options.DryRun {
		if err := place(fromDir, from, to); err != nil {
			return err
		}
	}
	done[name] = theirs
	im.Files++
	return nil
}

// fingerprint hashes a file's content, or a link's target.
func fingerprint(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		return hash.Sum([]byte(target)), err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil)[:16], err
}

// place copies a file or a link. A link into the tree leads into the copy, and any
// other to where it led.
func place(tree, from, to string) error {
	info, err := os.Lstat(from)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
		return err
	}
	temp := to + ".importing"
	defer func() { _ = os.Remove(temp) }()
	if target, notLink := os.Readlink(from); notLink == nil {
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(from), target)
		}
		if inside, err := filepath.Rel(tree, target); err == nil && filepath.IsLocal(inside) {
			target, _ = filepath.Rel(filepath.Dir(from), target)
		}
		err = os.Symlink(target, temp)
	} else {
		err = errors.Join(copyFile(from, temp, info.Mode().Perm()|0o600), os.Chtimes(temp, info.ModTime(), info.ModTime()))
	}
	if err != nil {
		return err
	}
	return os.Rename(temp, to)
}

func copyFile(from, to string, mode fs.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// finishWorkspace ends a first conversation that OpenClaw has had already, and writes
// the checklist that the SQLite layout keeps in its database.
func (im *importer) finishWorkspace(a agent, dir string) error {
	const bootstrap, checklist = "BOOTSTRAP.md", "HEARTBEAT.md"
	if workspace.IsStarter(dir, bootstrap) && !exists(filepath.Join(a.workspace, bootstrap)) && !im.Options.DryRun {
		if err := os.Remove(filepath.Join(dir, bootstrap)); err != nil {
			return err
		}
	}
	for _, row := range im.state.rows("heartbeat checklists", `
		SELECT content FROM cron_job_scratch JOIN cron_jobs USING (store_key, job_id) WHERE declaration_key = ? AND content <> ''`, "heartbeat:"+a.id) {
		added, err := im.once("checklist", a.id, func(*store.Tx) (bool, error) {
			file := filepath.Join(dir, checklist)
			if exists(file) && !workspace.IsStarter(dir, checklist) {
				im.skip("the heartbeat checklist of "+a.id, "Chela has its own %s", file)
				return false, nil
			} else if im.Options.DryRun {
				return true, nil
			}
			return true, errors.Join(os.MkdirAll(dir, 0o700), textfile.Write(file, []byte(row[0])))
		})
		if added {
			im.Files++
		} else if err != nil {
			return err
		}
	}
	return nil
}
