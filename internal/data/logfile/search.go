package logfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// A Filter picks lines of the whole log.
type Filter struct {
	// Text has words that must all be in a line, in either case.
	Text string `json:"text,omitzero"`
	// Level is the least one: debug, info, warn or error.
	Level string `json:"level,omitzero"`
	Limit int    `json:"limit,omitzero"`
	// Before is the Earlier of a former answer.
	Before int64 `json:"before,omitzero"`
}

// Matches are lines, the newest first.
type Matches struct {
	Lines []string `json:"lines"`
	// Earlier, unless zero, is the cursor before which there are more.
	Earlier int64 `json:"earlier,omitzero"`
}

const (
	searchChunk = 1 << 20
	maxWords    = 32
)

var levels = []string{"DEBUG", "INFO", "WARN", "ERROR"}

func (f Filter) matcher() (func(line []byte) bool, error) {
	least := slices.Index(levels, strings.ToUpper(cmp.Or(f.Level, "debug")))
	// A line is JSON, and is shown with its fields as key=value.
	words := bytes.Fields([]byte(strings.NewReplacer(`\`, `\\`, `"`, `\"`, "=", " ").Replace(strings.ToLower(f.Text))))
	if least < 0 {
		return nil, turn.Notice("The level is debug, info, warn or error.")
	} else if len(words) > maxWords {
		return nil, turn.Notice("Search for 32 words at most.")
	}
	return func(line []byte) bool {
		_, level, _ := bytes.Cut(line, []byte(`"level":"`))
		if least > 0 && !slices.ContainsFunc(levels[least:], func(name string) bool { return bytes.HasPrefix(level, []byte(name)) }) {
			return false
		}
		line = bytes.ToLower(line)
		return !slices.ContainsFunc(words, func(word []byte) bool { return !bytes.Contains(line, word) })
	}, nil
}

// Search reads the log in dir from its end, through the files that have been rotated.
func Search(ctx context.Context, dir string, f Filter) (Matches, error) {
	matches, err := f.matcher()
	if err != nil {
		return Matches{}, err
	}
	f.Limit = min(cmp.Or(max(f.Limit, 0), 200), 1000)
	for {
		before, err := listParts(dir)
		if err != nil {
			return Matches{}, err
		}
		found, err := searchParts(ctx, before, f, matches)
		after, listErr := listParts(dir)
		if listErr != nil || after[len(after)-1].start == before[len(before)-1].start {
			return found, errors.Join(err, listErr)
		}
	}
}

func searchParts(ctx context.Context, parts []part, f Filter, matches func([]byte) bool) (found Matches, err error) {
	first, end := parts[0].start, parts[len(parts)-1].end
	size := 0
	for until := min(end, cmp.Or(f.Before, end)); until > first && ctx.Err() == nil; {
		from := max(first, until-searchChunk)
		data, err := readRange(parts, from, until)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
		// A line that begins before the chunk is read with the next, unless it alone fills this one.
		if cut := bytes.IndexByte(data, '\n') + 1; from > first && cut < len(data) {
			from, data = from+int64(cut), data[cut:]
		}
		for _, line := range slices.Backward(slices.Collect(bytes.Lines(data))) {
			if matches(line) {
				if len(found.Lines) == f.Limit || size > searchChunk {
					found.Earlier = until
					return found, nil
				}
				found.Lines, size = append(found.Lines, strings.TrimSuffix(string(line), "\n")), size+len(line)
			}
			until -= int64(len(line))
		}
		until = from
	}
	return found, ctx.Err()
}
