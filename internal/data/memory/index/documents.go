package index

// A Chunk is a passage of a document.
type Chunk struct {
	ID   int64
	Path string
	// First and Last are its lines.
	First, Last int
	// Written is empty for what does not age.
	Written Written
	// Untrusted marks a note's passage that says it is, and a message that is not a person's own words.
	Untrusted bool
	Text      string
}

const chunkFields = `c.id, c.path, c.first, c.last, c.day, c.untrusted, c.text`

func chunkColumns(c *Chunk) []any {
	return []any{&c.ID, &c.Path, &c.First, &c.Last, &c.Written, &c.Untrusted, &c.Text}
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
	rows, err := x.stamps()
	stamps := make(map[string]string, len(rows))
	for _, row := range rows {
		stamps[row[0]] = row[1]
	}
	return stamps, err
}

// An edit is what changes mean for the rows.
type edit struct {
	added []newChunk
	// moved are the chunks whose text is unchanged but whose place is new.
	moved  []Chunk
	gone   []int64
	stamps map[string]string
}

type newChunk struct {
	Chunk
	// terms has the words, which length counts, and then the stems.
	terms  []string
	length int
}

// Apply commits changes together, of which only a document's first may replace its
// chunks. A chunk whose text is unchanged keeps its vector.
func (x *Index) Apply(changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	e, words := edit{stamps: map[string]string{}}, stemmer{}
	for _, change := range changes {
		old := map[string][]Chunk{}
		if !change.Append {
			chunks, err := x.chunksOf(change.Path)
			if err != nil {
				return err
			}
			for _, c := range chunks {
				old[c.Text] = append(old[c.Text], c)
			}
		}
		for _, c := range change.Chunks {
			c.Path = change.Path
			same := old[c.Text]
			if len(same) == 0 {
				terms, stems := words.terms(c.Text, true)
				e.added = append(e.added, newChunk{c, append(terms, stems...), len(terms)})
				continue
			}
			c.ID, old[c.Text] = same[0].ID, same[1:]
			if c != same[0] {
				e.moved = append(e.moved, c)
			}
		}
		for _, chunks := range old {
			for _, c := range chunks {
				e.gone = append(e.gone, c.ID)
			}
		}
		e.stamps[change.Path] = change.Stamp
	}
	return x.commit(e)
}
