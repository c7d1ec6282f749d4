package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/store"
)

const (
	// smallFile is the size up to which a file is read at once, so that it may change meanwhile.
	smallFile = 16 << 20
	// MaskedConfigName stands for the config in a backup without secrets.
	MaskedConfigName = "chela.masked.json"
)

type packer struct {
	Source
	archive *tar.Writer
	result  Result
	// omissions is the file that becomes the archive's list, and omitErr its first failure.
	omissions *os.File
	omitErr   error
}

// pack writes an archive of s. It keeps its temporary files in scratch.
func pack(ctx context.Context, s Source, scratch string, out io.Writer) (Result, error) {
	omissions, err := os.Create(filepath.Join(scratch, omissionsName))
	if err != nil {
		return Result{}, err
	}
	defer omissions.Close()
	// This fails only for an invalid level.
	zip, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
	p := &packer{Source: s, archive: tar.NewWriter(zip), omissions: omissions}
	if err := p.addAll(ctx, scratch); err != nil {
		return Result{}, err
	}
	return p.result, errors.Join(p.archive.Close(), zip.Close())
}

func (p *packer) addAll(ctx context.Context, scratch string) error {
	manifest, err := codec.MarshalIndent(Manifest{
		Format: format, Created: time.Now().UTC(), Home: p.Home, Workspaces: p.outside(),
		WithoutDatabase: p.Postgres, WithoutSecrets: p.secrets != nil,
	})
	if err != nil {
		return err
	}
	if err := p.addBytes(privateHeader(manifestName), manifest); err != nil {
		return err
	}
	if err := errors.Join(p.addDatabase(ctx, scratch), p.addMaskedConfig()); err != nil {
		return err
	}
	err = p.walk(ctx, func(e entry) error { return p.addEntry(ctx, e) }, p.omit)
	if err = errors.Join(err, p.omitErr); err != nil || p.result.LeftOut.Count == 0 {
		return err
	}
	return p.addOwnFile(ctx, omissionsName, p.omissions.Name())
}

func (p *packer) omit(o omission) {
	p.result.LeftOut.add(o.String())
	if o.lost {
		p.result.Lost.add(o.String())
	}
	if p.omitErr == nil {
		_, p.omitErr = fmt.Fprintln(p.omissions, o)
	}
}

func privateHeader(as string) *tar.Header {
	return &tar.Header{Name: as, Mode: 0o600, ModTime: time.Now()}
}

func (p *packer) addDatabase(ctx context.Context, scratch string) error {
	database := filepath.Join(p.Home, store.FileName)
	if _, err := os.Stat(database); p.Postgres || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	snapshot := filepath.Join(scratch, store.FileName)
	if err := store.Snapshot(database, snapshot); err != nil {
		return fmt.Errorf("copy %s: %w", database, err)
	}
	if err := store.DropUndo(snapshot); err != nil {
		return fmt.Errorf("leave what undo keeps out of the copy of %s: %w", database, err)
	}
	return errors.Join(p.addOwnFile(ctx, "home/"+store.FileName, snapshot), os.Remove(snapshot))
}

func (p *packer) addMaskedConfig() error {
	if p.secrets == nil {
		return nil
	}
	data, err := p.secrets.MaskedConfig()
	if err != nil {
		return err
	}
	return p.addBytes(privateHeader("home/"+MaskedConfigName), []byte(p.secrets.Redact(string(data))))
}

// addOwnFile adds a file that nothing else writes to.
func (p *packer) addOwnFile(ctx context.Context, as, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := privateHeader(as)
	header.Size = info.Size()
	if err := p.writeHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(p.archive, cancellable{ctx, file}, header.Size)
	return err
}

// addEntry fails only if the archive cannot be written, or the settings cannot be read.
func (p *packer) addEntry(ctx context.Context, e entry) error {
	header := &tar.Header{Name: e.as, Mode: int64(e.Mode().Perm()), ModTime: e.ModTime().Truncate(time.Second)}
	switch {
	case isSettings(e.as):
		data, err := os.ReadFile(filepath.Join(p.Home, e.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			p.omit(unreadable(e.as, err))
			return nil
		} else if err != nil {
			return err
		}
		return p.addBytes(privateHeader(e.as), data)
	case e.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, e.as+"/"
		return p.writeHeader(header)
	case e.Mode()&fs.ModeSymlink != 0:
		target, err := e.dir.Readlink(e.Name())
		if err != nil {
			p.omitUnlessGone(e.as, err)
			return nil
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, target
		return p.writeHeader(header)
	}
	file, err := e.dir.OpenFile(e.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		p.omitUnlessGone(e.as, err)
		return nil
	}
	defer file.Close()
	return p.addFile(ctx, header, file)
}

// omitUnlessGone passes over a file that was deleted while the backup ran.
func (p *packer) omitUnlessGone(as string, err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		p.omit(unreadable(as, err))
	}
}

func (p *packer) addFile(ctx context.Context, header *tar.Header, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		p.omit(unreadable(header.Name, err))
		return nil
	}
	header.Size = info.Size()
	if header.Size > smallFile {
		return p.addLargeFile(ctx, header, file)
	}
	data := make([]byte, header.Size)
	n, err := io.ReadFull(file, data)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		p.omit(unreadable(header.Name, err))
		return nil
	}
	if p.secrets != nil {
		if text := string(data[:n]); p.secrets.Redact(text) != text {
			p.omit(omission{as: header.Name, why: "it holds a secret"})
			return nil
		}
	}
	return p.addBytes(header, data[:n])
}

// addLargeFile fills up with zeros what it cannot read, since the size is written first.
func (p *packer) addLargeFile(ctx context.Context, header *tar.Header, file *os.File) error {
	if err := p.writeHeader(header); err != nil {
		return err
	}
	buffer, damaged := make([]byte, 256<<10), false
	for left := header.Size; left > 0; left -= int64(len(buffer)) {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		buffer = buffer[:min(left, int64(len(buffer)))]
		n, err := io.ReadFull(file, buffer)
		clear(buffer[n:])
		damaged = damaged || err != nil
		if _, err := p.archive.Write(buffer); err != nil {
			return err
		}
	}
	if damaged {
		p.omit(omission{header.Name, "it shrank or failed while it was read, so its copy is not whole", true})
	}
	return nil
}

func (p *packer) addBytes(header *tar.Header, data []byte) error {
	header.Size = int64(len(data))
	if err := p.writeHeader(header); err != nil {
		return err
	}
	_, err := p.archive.Write(data)
	return err
}

func (p *packer) writeHeader(header *tar.Header) error {
	if !utf8.ValidString(header.Name) || !utf8.ValidString(header.Linkname) {
		// Other programs take a name in the default format for UTF-8, and one in this as it is.
		header.Format = tar.FormatGNU
	}
	if header.Typeflag == 0 {
		p.result.Files++
	}
	return p.archive.WriteHeader(header)
}
