// Package backup packs a home folder into one file while it is in use, and unpacks it.
//
// The file is a gzipped tar: manifest.json, the home folder under home/, and the
// workspaces that lie outside it under workspaces/<agent>/.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/store"
)

const (
	format       = 1
	manifestName = "manifest.json"
	// scratchPrefix opens the names of this package's temporary files.
	scratchPrefix = ".chela-backup-"
	asidePrefix   = "before-restore-"
	// smallFile is the size up to which a file is read at once, so that it may change meanwhile.
	smallFile = 16 << 20
)

// A Manifest describes a backup. Its JSON form is a stored format.
type Manifest struct {
	Format  int       `json:"format"`
	Created time.Time `json:"createdAt"`
	Home    string    `json:"home"`
	// Workspaces has, by agent, where those outside the home folder were.
	Workspaces map[string]string `json:"workspaces"`
}

// A Result describes a file that was written.
type Result struct {
	File  string `json:"file"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// staysOnHost reports whether a name in the home folder belongs to the machine, and
// so is neither backed up nor replaced.
func staysOnHost(name string) bool {
	return slices.Contains([]string{"chela.lock", "config.lock", "running.json", "chat.log", "logs", "local", "browser", "matrix", "sandbox", "backups"}, name) ||
		name == chatgpt.HostFileName || name == chatgpt.LockFileName ||
		strings.HasPrefix(name, scratchPrefix) || strings.HasPrefix(name, asidePrefix)
}

// derived reports whether a path is made again from the database and the notes.
func derived(name string) bool {
	mirror, _ := path.Match("agents/*/sessions", name)
	return mirror || name == "memory/index" || strings.HasPrefix(name, store.FileName)
}

// Create writes a backup of home to file, which must not exist. workspaces has every
// agent's folder.
func Create(ctx context.Context, home, file string, workspaces map[string]string) (Result, error) {
	if _, err := os.Lstat(file); err == nil {
		return Result{}, fmt.Errorf("%s exists; name a new file", file)
	}
	out, err := os.CreateTemp(filepath.Dir(file), scratchPrefix)
	if err != nil {
		return Result{}, fmt.Errorf("%w; name a file in a folder that you can write to", err)
	}
	defer func() { _ = os.Remove(out.Name()) }()
	// This fails only for an invalid level.
	zip, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
	p := &packer{Writer: tar.NewWriter(zip)}
	err = errors.Join(p.pack(ctx, home, workspaces), p.Close(), zip.Close(), out.Sync())
	size, seekErr := out.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, seekErr, out.Close()); err != nil {
		return Result{}, fmt.Errorf("no backup was made: %w", err)
	}
	return Result{file, p.files, size}, os.Rename(out.Name(), file)
}

type packer struct {
	*tar.Writer
	files int
}

func (p *packer) pack(ctx context.Context, home string, workspaces map[string]string) error {
	realHome, err := filepath.EvalSymlinks(home)
	if err != nil {
		return err
	}
	m := Manifest{Format: format, Created: time.Now().UTC(), Home: home, Workspaces: map[string]string{}}
	for agent, dir := range workspaces {
		if target, err := filepath.EvalSymlinks(dir); err == nil && !paths.Within(realHome, target) {
			m.Workspaces[agent] = dir
		}
	}
	data, err := codec.MarshalIndent(m)
	if err == nil {
		err = p.addBytes(&tar.Header{Name: manifestName, Mode: 0o600, ModTime: m.Created}, data)
	}
	if err = errors.Join(err, p.addDatabase(home)); err != nil {
		return err
	}
	if err := p.addTree(ctx, home, "home", func(name string) bool { return staysOnHost(name) || derived(name) }); err != nil {
		return err
	}
	for _, agent := range slices.Sorted(maps.Keys(m.Workspaces)) {
		dir := m.Workspaces[agent]
		if err := p.addTree(ctx, dir, "workspaces/"+agent, func(name string) bool { return filepath.Join(dir, name) == home }); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) addDatabase(home string) error {
	database := filepath.Join(home, store.FileName)
	if _, err := os.Stat(database); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	dir, err := os.MkdirTemp(home, scratchPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	snapshot := filepath.Join(dir, store.FileName)
	if err := store.Snapshot(database, snapshot); err != nil {
		return fmt.Errorf("copy %s: %w", database, err)
	}
	file, err := os.Open(snapshot)
	if err != nil {
		return err
	}
	return errors.Join(p.addFile("home/"+store.FileName, file), file.Close())
}

func (p *packer) addTree(ctx context.Context, dir, prefix string, skip func(name string) bool) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case !skip(name) && !strings.HasPrefix(entry.Name(), scratchPrefix):
			err = p.addEntry(root, name, path.Join(prefix, name), entry.Type())
		case entry.IsDir():
			return fs.SkipDir
		}
		// A file may be deleted while the backup runs.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		}
		return context.Cause(ctx)
	})
}

func (p *packer) addEntry(root *os.Root, name, as string, kind fs.FileMode) error {
	// The config and the keys are often links into a folder of dotfiles, and are needed whole.
	if as == "home/chela.json" || as == "home/.env" {
		data, err := os.ReadFile(filepath.Join(root.Name(), name))
		if err != nil {
			return err
		}
		return p.addBytes(&tar.Header{Name: as, Mode: 0o600, ModTime: time.Now()}, data)
	}
	switch kind {
	case fs.ModeDir:
		return p.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: as + "/", Mode: 0o700, ModTime: time.Now()})
	case fs.ModeSymlink:
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		return p.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: as, Linkname: target, Mode: 0o777, ModTime: time.Now()})
	case 0:
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		return errors.Join(p.addFile(as, file), file.Close())
	}
	// Sockets and pipes have no content to back up.
	return nil
}

func (p *packer) addFile(as string, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: as, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Size: info.Size()}
	if header.Size <= smallFile {
		data, err := io.ReadAll(io.LimitReader(file, header.Size))
		return errors.Join(err, p.addBytes(header, data))
	}
	if err := p.WriteHeader(header); err != nil {
		return err
	}
	p.files++
	if _, err = io.CopyN(p, file, header.Size); errors.Is(err, io.EOF) {
		return errors.New("it shrank while it was read; try again")
	}
	return err
}

func (p *packer) addBytes(header *tar.Header, data []byte) error {
	header.Size = int64(len(data))
	if err := p.WriteHeader(header); err != nil {
		return err
	}
	p.files++
	_, err := p.Write(data)
	return err
}
