package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/chela-agent/chela/internal/store"
)

const (
	// blockBytes is about what a file takes on a disk besides its content.
	blockBytes = 4 << 10
	// minSizeClass is the class that is packed whatever it adds up to: files of less than 1 KiB.
	minSizeClass = 10
)

// A survey is what the names, sizes and times of a source's files say about its backup.
type survey struct {
	// fingerprint changes when any of them does.
	fingerprint   string
	databaseBytes int64
	entries       int64
	// bySize has, at n, the bytes of the files whose size takes n bits.
	bySize [64]int64
}

func (s Source) survey(ctx context.Context) (v survey, err error) {
	sum := sha256.New()
	note := func(name string, info os.FileInfo) {
		fmt.Fprintln(sum, name, info.Mode(), info.Size(), info.ModTime().UnixNano())
	}
	// The settings are here too, because they may be links.
	for i, name := range []string{store.FileName, store.FileName + "-wal", "chela.json", ".env"} {
		if info, err := os.Stat(filepath.Join(s.Home, name)); err == nil {
			note(name, info)
			if i < 2 && !s.Postgres {
				v.databaseBytes += info.Size()
			}
		}
	}
	err = s.walk(ctx, func(e entry) error {
		note(e.as, e)
		v.entries++
		if e.Mode().IsRegular() {
			v.bySize[bits.Len64(uint64(e.Size()))] += e.Size()
		}
		return nil
	}, func(o omission) { fmt.Fprintln(sum, o) })
	v.fingerprint = hex.EncodeToString(sum.Sum(nil))
	return v, err
}

// fit returns the size above which files must be left out for the rest to fit in budget, or
// zero if all do. It also returns what the rest and the database take on a disk.
func (v survey) fit(budget int64) (maxFileBytes, diskBytes int64) {
	var total int64
	for class, size := range v.bySize {
		if class > minSizeClass && total+size > budget {
			maxFileBytes = 1<<(class-1) - 1
			break
		}
		total += size
	}
	return maxFileBytes, total + v.databaseBytes + v.entries*blockBytes
}

// checkSpace fails unless dir has room for size, and spare besides.
func checkSpace(dir string, size, spare int64) error {
	if free, known := freeBytes(dir); known && free-size < spare {
		return fmt.Errorf("%s has %s free, but it takes %s and backup.minFreeBytes is %s; free some space, or lower backup.maxBytes",
			dir, humanize.Bytes(uint64(free)), humanize.Bytes(uint64(size)), humanize.Bytes(uint64(spare)))
	}
	return nil
}
