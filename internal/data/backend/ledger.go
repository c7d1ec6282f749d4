package backend

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/workspace"
)

// ledgerName lies in the folder itself, so that a folder which is lost takes it along and
// is fetched anew, rather than taken for the deletion of all its files.
const ledgerName = ".chela-checkout.json"

// A ledger has each file as it was when the disk and the database last agreed on it.
type ledger struct {
	Head head `json:"head"`
	// Whole says that Files are all that the database had at Head.
	Whole bool               `json:"whole"`
	Files map[string]version `json:"files"`
}

type version struct {
	Digest Digest `json:"digest"`
	// Size and Modified spare reading a file that has not changed. They are zero if it was
	// read so soon after a change that another could have got the same time.
	Size     int64 `json:"size,omitzero"`
	Modified int64 `json:"modified,omitzero"`
}

func (v version) digest() Digest { return cmp.Or(v.Digest, Absent) }

// readLedger takes a damaged one for none, which loses no file.
func readLedger(root *os.Root) (l ledger) {
	if data, err := workspace.ReadFile(root, ledgerName); err != nil || codec.Unmarshal(data, &l) != nil {
		return ledger{}
	}
	return l
}

func (l ledger) write(root *os.Root) error {
	data, err := codec.Marshal(l)
	if err != nil {
		return err
	}
	return workspace.WriteFile(root, ledgerName, data)
}

func (l ledger) agree(name string, v version) {
	l.Files[name] = v
	if v.digest() == Absent {
		delete(l.Files, name)
	}
}

// includes leaves out work in progress, and the bulk that only commands could use.
func (k *checkout) includes(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == ".git" || part == "node_modules" || strings.HasPrefix(part, ".chela-") || strings.HasPrefix(part, ".install-") {
			return false
		}
	}
	return !k.partly || onDisk(name)
}

// scan returns the files on disk, and notes as trouble those that it cannot tell.
func (k *checkout) scan(root *os.Root, known map[string]version) map[string]version {
	files := map[string]version{}
	k.trouble = map[string]error{}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case name != "." && !k.includes(name) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || !k.includes(name):
		default:
			var v version
			if v, err = look(root, name, entry, known[name]); err == nil {
				files[name] = v
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			k.trouble[name] = err
		}
		return nil
	})
	return files
}

func look(root *os.Root, name string, entry fs.DirEntry, known version) (version, error) {
	info, err := entry.Info()
	switch {
	case err != nil:
		return version{}, err
	case !info.Mode().IsRegular():
		return version{}, errors.New("it is a link or a special file; put a copy in its place")
	case !utf8.ValidString(name):
		return version{}, errors.New("its name is not UTF-8; rename it")
	case info.Size() > maxFileBytes:
		return version{}, fmt.Errorf("it is larger than %d MiB; split it", maxFileBytes>>20)
	}
	stamp := textfile.NewStamp(info)
	if known.Modified != 0 && known.Modified == stamp.Modified && known.Size == stamp.Size {
		return known, nil
	}
	var v version
	if !stamp.Fresh() {
		v.Size, v.Modified = stamp.Size, stamp.Modified
	}
	data, err := workspace.ReadUnlinked(root, name)
	v.Digest = DigestOf(data, err)
	return v, err
}
