package backup

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"filippo.io/age"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/store"
)

// Keys returns what opens an encrypted backup. It is called only for such a one.
type Keys func() ([]age.Identity, error)

// An unpacker brings a backup into an empty folder.
type unpacker struct {
	keys Keys
	// trial says that the files will be thrown away, and so need not reach the disk.
	trial bool

	files   int
	leftOut Omissions
}

var errForeign = errors.New("it is not a file that `chela backup` made")

// stage unpacks file into dir, checks it, and makes its database ready for use.
func (u *unpacker) stage(ctx context.Context, file, dir string) (r Restored, err error) {
	if r.From, err = u.unpack(ctx, file, dir); err != nil {
		return r, err
	}
	r.LeftOut = u.leftOut
	r.StoppedTurns, err = prepareDatabase(filepath.Join(dir, "home", store.FileName))
	return r, err
}

func (u *unpacker) unpack(ctx context.Context, file, stage string) (m Manifest, err error) {
	in, err := os.Open(file)
	if err != nil {
		return m, err
	}
	defer in.Close()
	plain, err := u.decrypt(bufio.NewReader(cancellable{ctx, in}))
	if err != nil {
		return m, err
	}
	zip, err := gzip.NewReader(plain)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return m, errForeign
	} else if err != nil {
		return m, fmt.Errorf("it is cut short or damaged; copy it again (%w)", err)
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
	u.files++
	// Were either a link, what follows would move the files that it leads to.
	err = errors.Join(root.Mkdir("home", 0o700), root.Mkdir("workspaces", 0o700))
	for err == nil {
		var header *tar.Header
		if header, err = archive.Next(); err == nil {
			err = u.extract(root, header, archive)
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

func (u *unpacker) decrypt(in *bufio.Reader) (io.Reader, error) {
	const ageIntro = "age-encryption.org/"
	// A file that is shorter is no backup, which gzip finds.
	if start, _ := in.Peek(len(ageIntro)); string(start) != ageIntro {
		return in, nil
	}
	if u.keys == nil {
		return nil, errors.New("it is encrypted")
	}
	identities, err := u.keys()
	if err != nil {
		return nil, err
	}
	plain, err := age.Decrypt(in, identities...)
	if err != nil {
		return nil, fmt.Errorf("that passphrase or key does not open it; give the passphrase of backup.copy, or the key of one of its recipients with --identity (%w)", err)
	}
	return plain, nil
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

func (u *unpacker) extract(root *os.Root, header *tar.Header, content io.Reader) (err error) {
	name, mode := path.Clean(header.Name), header.FileInfo().Mode().Perm()
	if name == omissionsName {
		u.files++
		u.leftOut, err = readOmissions(content)
		return err
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		// Its owner must be able to fill it.
		return errors.Join(root.MkdirAll(name, 0o700), root.Chmod(name, mode|0o700))
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	u.files++
	_, err = io.Copy(file, content)
	if err == nil && !u.trial {
		err = file.Sync()
	}
	return errors.Join(err, file.Close(), root.Chtimes(name, header.ModTime, header.ModTime), root.Chmod(name, mode))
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
