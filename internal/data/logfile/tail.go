package logfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Query asks for lines of the log.
type Query struct {
	// Cursor is that of an earlier page. Without it, the page is the log's end.
	Cursor   *int64 `json:"cursor,omitzero"`
	Limit    int    `json:"limit,omitzero"`
	MaxBytes int64  `json:"maxBytes,omitzero"`
}

// A Page is a run of whole lines.
type Page struct {
	File   string   `json:"file"`
	Cursor int64    `json:"cursor"`
	Size   int64    `json:"size"`
	Lines  []string `json:"lines"`
	// Truncated says that there is more: after the page if a cursor was given, else before.
	Truncated bool `json:"truncated"`
	// Reset says that the cursor's place is gone, and the page is the log's end.
	Reset bool `json:"reset"`
}

// A part is one file of the log, between two cursors.
type part struct {
	path       string
	start, end int64
}

// listParts returns the files in order. The last is the current one, and may not exist.
func listParts(dir string) (parts []part, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var end, size int64
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			// The file has just been rotated away.
			continue
		}
		var at int64
		if _, err := fmt.Sscanf(entry.Name(), fullName, &at); err == nil && entry.Name() == fmt.Sprintf(fullName, at) {
			parts, end = append(parts, part{filepath.Join(dir, entry.Name()), at - info.Size(), at}), at
		} else if entry.Name() == Name {
			size = info.Size()
		}
	}
	return append(parts, part{filepath.Join(dir, Name), end, end + size}), nil
}

// Tail reads from the log in dir, which another process may be writing.
func Tail(dir string, q Query) (Page, error) {
	q.Limit, q.MaxBytes = min(cmp.Or(max(q.Limit, 0), 500), 5000), min(cmp.Or(max(q.MaxBytes, 0), 250_000), 1_000_000)
	for {
		before, err := listParts(dir)
		if err != nil {
			return Page{}, err
		}
		page, err := read(before, q)
		after, listErr := listParts(dir)
		if listErr != nil || after[len(after)-1].start == before[len(before)-1].start {
			return page, errors.Join(err, listErr)
		}
	}
}

func read(parts []part, q Query) (Page, error) {
	first, last := parts[0], parts[len(parts)-1]
	page := Page{File: last.path, Size: last.end, Lines: []string{}}
	onward := q.Cursor != nil && first.start <= *q.Cursor && *q.Cursor <= last.end
	from := max(first.start, last.end-q.MaxBytes)
	page.Reset = q.Cursor != nil && !onward
	if onward {
		from = *q.Cursor
	}
	until := min(last.end, from+q.MaxBytes)
	data, err := readRange(parts, from, until)
	if err != nil {
		return page, err
	}
	// An unfinished line waits for its end, unless it alone fills the page.
	if whole := bytes.LastIndexByte(data, '\n') + 1; whole > 0 || until == last.end {
		until, data = until-int64(len(data)-whole), data[:whole]
	}
	lines := slices.Collect(strings.Lines(string(data)))
	if onward {
		for ; len(lines) > q.Limit; lines = lines[:len(lines)-1] {
			until -= int64(len(lines[len(lines)-1]))
		}
		page.Truncated = until < last.end && len(lines) > 0
	} else {
		if from > first.start && len(lines) > 0 {
			lines = lines[1:]
		}
		page.Truncated = from > first.start || len(lines) > q.Limit
		lines = lines[max(0, len(lines)-q.Limit):]
	}
	for _, line := range lines {
		page.Lines = append(page.Lines, strings.TrimSuffix(line, "\n"))
	}
	page.Cursor = until
	return page, nil
}

func readRange(parts []part, from, until int64) ([]byte, error) {
	var data bytes.Buffer
	for _, p := range parts {
		start, end := max(from, p.start), min(until, p.end)
		if start >= end {
			continue
		}
		file, err := os.Open(p.path)
		if err != nil {
			return nil, err
		}
		_, err = data.ReadFrom(io.NewSectionReader(file, start-p.start, end-start))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}
