package install

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxBytes = 200 << 20
	maxFiles = 20_000
)

// A tree is a new folder that takes only plain files, up to a size.
type tree struct {
	dir   string
	bytes int64
	files int
}

func notAFile(name string) error {
	return fmt.Errorf("%q is a link or a device; a skill may hold only files and folders", name)
}

func (t *tree) add(name string, mode fs.FileMode, content io.Reader) error {
	// Some Windows programs write backslashes.
	name = strings.ReplaceAll(name, `\`, "/")
	t.files++
	switch {
	case !filepath.IsLocal(name) || slices.Contains(strings.Split(name, "/"), ".."):
		return fmt.Errorf("%q leads out of the archive; do not trust its source", name)
	case t.files > maxFiles:
		return fmt.Errorf("it has more than %d files; install the skill's own folder", maxFiles)
	case mode.IsDir():
		return os.MkdirAll(filepath.Join(t.dir, name), 0o755)
	case !mode.IsRegular():
		return notAFile(name)
	}
	target := filepath.Join(t.dir, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644|mode&0o111)
	if err != nil {
		return err
	}
	n, err := io.Copy(file, io.LimitReader(content, maxBytes-t.bytes+1))
	t.bytes += n
	if t.bytes > maxBytes {
		err = fmt.Errorf("it is larger than %d MB; install the skill's own folder", maxBytes>>20)
	}
	return errors.Join(err, file.Close())
}

func (t *tree) addFrom(files fs.FS, name string, mode fs.FileMode) error {
	if !mode.IsRegular() {
		return t.add(name, mode, nil)
	}
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return t.add(name, mode, file)
}

// unpack goes by a file's content, since downloads are often misnamed.
func unpack(archive, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if z, err := zip.OpenReader(archive); err == nil {
		return errors.Join(unzip(z, &tree{dir: dir}), z.Close())
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	if unzipped, err := gzip.NewReader(file); err == nil {
		return untar(tar.NewReader(unzipped), &tree{dir: dir})
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return untar(tar.NewReader(file), &tree{dir: dir})
}

func unzip(z *zip.ReadCloser, out *tree) error {
	for _, file := range z.File {
		content, err := file.Open()
		if err != nil {
			return err
		}
		mode := file.Mode()
		if strings.HasSuffix(file.Name, `\`) {
			mode = fs.ModeDir
		}
		if err := errors.Join(out.add(file.Name, mode, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func untar(archive *tar.Reader, out *tree) error {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("it is not a whole zip, tar or tar.gz archive (%w); get it again, or unpack it and install the folder", err)
		case header.Typeflag == tar.TypeLink:
			return notAFile(header.Name)
		case header.Typeflag != tar.TypeXGlobalHeader:
			if err := out.add(header.Name, header.FileInfo().Mode(), archive); err != nil {
				return err
			}
		}
	}
}
