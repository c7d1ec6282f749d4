package index

import (
	"errors"
	"strings"
)

// A Chunk is a passage of a document.
type Chunk struct {
	ID   int64
	Path string
	// First and Last are its lines.
	First, Last int
	// Day is when it was written, as 2006-01-02, or empty for what does not age.
	Day       string
	Untrusted bool
	Text      string
}

const chunkFields = `c.id, c.path, c.first, c.last, c.day, c.untrusted, c.text`

func chunkColumns(c *Chunk) []any {
	return []any{&c.ID, &c.Path, &c.First, &c.Last, &c.Day, &c.Untrusted, &c.Text}
}

// A Change is the new state of a document.
type Change struct {
	Path string
	// Stamp tells this state from others. Empty removes the document.
	Stamp  string
	Chunks []Chunk
	// Append keeps the chunks that the document has.
	Append bool
}

// Stamps returns the stamp of each document, by path.
func (x *Index) Stamps() (map[string]string, error) {
	rows, err := list(x, func(r *[2]string) []any { return []any{&r[0], &r[1]} }, `SELECT path, stamp FROM documents`)
	stamps := make(map[string]string, len(rows))
	for _, row := range rows {
		stamps[row[0]] = row[1]
	}
	return stamps, err
}

// Apply commits changes together. A chunk whose text is unchanged keeps its vector.
func (x *Index) Apply(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	stems := stemmer{}
	return x.atomically(func() error {
		for _, change := range changes {
			if err := x.apply(change, stems); err != nil {
				return err
			}
		}
		return nil
	})
}

// Compact makes searches faster, and wipes the words of removed chunks from the file,
// where they linger unfindable. Its time grows with the index.
func (x *Index) Compact() error { return x.exec(`INSERT INTO words (words) VALUES ('optimize')`) }

func (x *Index) apply(change Change, stems stemmer) (err error) {
	old := map[string][]Chunk{}
	if !change.Append {
		chunks, err := list(x, chunkColumns, `SELECT `+chunkFields+` FROM chunks c WHERE path = ? ORDER BY id`, change.Path)
		if err != nil {
			return err
		}
		for _, c := range chunks {
			old[c.Text] = append(old[c.Text], c)
		}
	}
	for _, c := range change.Chunks {
		c.Path = change.Path
		if same := old[c.Text]; len(same) == 0 {
			err = x.insert(c, stems.terms(c.Text))
		} else if c.ID, old[c.Text] = same[0].ID, same[1:]; c != same[0] {
			err = x.exec(`UPDATE chunks SET first = ?, last = ?, day = ?, untrusted = ? WHERE id = ?`, c.First, c.Last, c.Day, c.Untrusted, c.ID)
		}
		if err != nil {
			return err
		}
	}
	var gone []int64
	for _, chunks := range old {
		for _, c := range chunks {
			gone = append(gone, c.ID)
		}
	}
	if gone != nil { // at once, since FTS5 would write a segment for each statement
		if err := x.exec(`DELETE FROM chunks WHERE id IN (SELECT value FROM json_each(?))`, idList(gone)); err != nil {
			return err
		}
	}
	if change.Stamp == "" {
		return x.exec(`DELETE FROM documents WHERE path = ?`, change.Path)
	}
	return x.exec(`INSERT OR REPLACE INTO documents VALUES (?, ?)`, change.Path, change.Stamp)
}

func (x *Index) insert(c Chunk, terms []string) error {
	// OR FAIL needs no savepoint, at which FTS5 would write a segment for each chunk.
	return errors.Join(
		x.exec(`INSERT OR FAIL INTO chunks (path, first, last, day, untrusted, length, text) VALUES (?, ?, ?, ?, ?, ?, ?)`,
			c.Path, c.First, c.Last, c.Day, c.Untrusted, len(terms), c.Text),
		x.exec(`INSERT INTO words (rowid, terms) VALUES (last_insert_rowid(), ?)`, strings.Join(terms, " ")))
}
