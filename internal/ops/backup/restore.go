package backup

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/store"
)

// Restored describes a backup that was unpacked.
type Restored struct {
	From Manifest `json:"from"`
	// Aside is the folder that now holds what was there before, if anything was.
	Aside string `json:"aside,omitzero"`
	// Workspaces has, by agent, where those from outside the home folder are now.
	Workspaces   map[string]string `json:"workspaces"`
	StoppedTurns int64             `json:"stoppedTurns"`
}

// Restore unpacks a backup into home, which the caller has locked. It touches nothing
// there until all of the backup has proved sound, and deletes nothing at all.
func Restore(file, home string, replace bool) (r Restored, err error) {
	existing, err := names(home)
	existing = slices.DeleteFunc(existing, staysOnHost)
	if err != nil {
		return r, err
	}
	if len(existing) > 0 && !replace {
		return r, fmt.Errorf("%s is in use; add --force to move its files aside, or set CHELA_HOME to another folder", home)
	}
	stage, err := os.MkdirTemp(home, scratchPrefix)
	if err != nil {
		return r, err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	if r.From, err = unpack(file, stage); err == nil {
		r.StoppedTurns, err = prepareDatabase(filepath.Join(stage, "home", store.FileName))
	}
	if err != nil {
		return r, fmt.Errorf("%s cannot be restored, and nothing was changed: %w", file, err)
	}
	stamp := time.Now().Format("20060102-150405.000")
	if len(existing) > 0 {
		r.Aside = filepath.Join(home, asidePrefix+stamp)
		if err := errors.Join(os.Mkdir(r.Aside, 0o700), move(existing, home, r.Aside)); err != nil {
			return r, err
		}
	}
	restored, err := names(filepath.Join(stage, "home"))
	err = errors.Join(err, move(slices.DeleteFunc(restored, staysOnHost), filepath.Join(stage, "home"), home))
	if err != nil || len(r.From.Workspaces) == 0 {
		return r, err
	}
	// A backup never writes outside the home folder, whatever its manifest says.
	outside := filepath.Join(home, "workspaces-"+stamp)
	r.Workspaces = map[string]string{}
	for agent := range r.From.Workspaces {
		r.Workspaces[agent] = filepath.Join(outside, agent)
	}
	return r, os.Rename(filepath.Join(stage, "workspaces"), outside)
}

func names(dir string) (all []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all, err
}

func move(names []string, from, to string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

var errForeign = errors.New("it is not a file that `chela backup` made")

func unpack(file, stage string) (m Manifest, err error) {
	in, err := os.Open(file)
	if err != nil {
		return m, err
	}
	defer in.Close()
	zip, err := gzip.NewReader(in)
	if err != nil {
		return m, errForeign
	}
	root, err := os.OpenRoot(stage)
	if err != nil {
		return m, err
	}
	defer root.Close()
	archive := tar.NewReader(zip)
	if m, err = readManifest(archive); err != nil {
		return m, err
	}
	// Were either a link, what follows would move the files that it leads to.
	err = errors.Join(root.Mkdir("home", 0o700), root.Mkdir("workspaces", 0o700))
	for err == nil {
		var header *tar.Header
		if header, err = archive.Next(); err == nil {
			err = extract(root, header, archive)
		}
	}
	if errors.Is(err, io.EOF) {
		// Reading to the end makes gzip verify its checksum.
		_, err = io.Copy(io.Discard, zip)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) {
		err = errors.New("it is cut short or damaged; copy it again")
	}
	return m, err
}

func readManifest(archive *tar.Reader) (m Manifest, err error) {
	if header, err := archive.Next(); err != nil || header.Name != manifestName {
		return m, errForeign
	}
	data, err := io.ReadAll(io.LimitReader(archive, 1<<20))
	if err != nil || codec.Unmarshal(data, &m) != nil {
		return m, errForeign
	}
	if m.Format > format {
		return m, errors.New("a newer Chela made it; upgrade Chela")
	}
	return m, nil
}

func extract(root *os.Root, header *tar.Header, content io.Reader) error {
	name := path.Clean(header.Name)
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close(), root.Chtimes(name, header.ModTime, header.ModTime))
}

func prepareDatabase(database string) (stopped int64, err error) {
	if info, err := os.Lstat(database); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil || !info.Mode().IsRegular() {
		return 0, errForeign
	}
	if err := store.Verify(database); err != nil {
		return 0, fmt.Errorf("its database: %w", err)
	}
	db, err := store.Open(database)
	if err != nil {
		return 0, err
	}
	err = db.Update(func(tx *store.Tx) (err error) {
		stopped, err = tx.Revive("a backup was restored")
		return err
	})
	return stopped, errors.Join(err, db.Close())
}
