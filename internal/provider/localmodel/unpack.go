package localmodel

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// These limits are well above what any release of Ollama holds.
const (
	maxUnpackedBytes = 10e9
	maxEntries       = 10_000
)

// unpack writes the files of a compressed tar archive into the new folder dir, and
// nowhere else. The name of the archive tells its compression.
func unpack(ctx context.Context, file, name, dir string, leaveOut func(string) bool, progress Progress) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	stream, err := decompress(name, &progressReader{ctx: ctx, reader: source, total: info.Size(), progress: progress})
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := extract(tar.NewReader(stream), root, leaveOut); err != nil {
		return err
	}
	progress(info.Size(), info.Size())
	return checkLinks(root)
}

func decompress(name string, r io.Reader) (io.ReadCloser, error) {
	if strings.HasSuffix(name, ".tgz") {
		return gzip.NewReader(r)
	}
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func extract(archive *tar.Reader, root *os.Root, leaveOut func(string) bool) error {
	room := int64(maxUnpackedBytes)
	for range maxEntries {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case entry.Size > room:
			return fmt.Errorf("it holds more than %s", inBytes(maxUnpackedBytes))
		case !filepath.IsLocal(entry.Name):
			return fmt.Errorf("%q lies outside the archive's folder", entry.Name)
		}
		room -= entry.Size
		if leaveOut(entry.Name) {
			continue
		}
		if err := extractEntry(archive, entry, root); err != nil {
			return fmt.Errorf("%q: %w", entry.Name, err)
		}
	}
	return fmt.Errorf("it holds %d files or more", maxEntries)
}

func extractEntry(content io.Reader, entry *tar.Header, root *os.Root) error {
	name := path.Clean(entry.Name)
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(entry.Linkname, name)
	case tar.TypeLink:
		return root.Link(entry.Linkname, name)
	case tar.TypeReg:
		// Of the archive's permissions, only the owner's right to execute is kept.
		file, err := root.OpenFile(name, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600|fs.FileMode(entry.Mode&0o100))
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Sync(), file.Close())
	default:
		return errors.New("it is not a file, a folder or a link")
	}
}

// checkLinks refuses symbolic links that lead out of root. It runs last, because
// where a link leads can depend on links that come after it.
func checkLinks(root *os.Root) error {
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		if _, err := root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the link %q does not stay inside the archive's folder: %w", name, err)
		}
		return nil
	})
}
