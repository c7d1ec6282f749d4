package mirror

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/store"
)

const isoMillis = "2006-01-02T15:04:05.000Z"

type header struct {
	Type       string `json:"type"`
	Version    int    `json:"version"`
	ID         string `json:"id"`
	Timestamp  string `json:"timestamp"`
	Cwd        string `json:"cwd"`
	SessionKey string `json:"sessionKey"`
}

type line struct {
	Type      string              `json:"type"`
	ID        string              `json:"id"`
	ParentID  *string             `json:"parentId"`
	Timestamp string              `json:"timestamp"`
	Message   *transcript.Message `json:"message,omitzero"`

	// Of a compaction.
	Summary          string `json:"summary,omitzero"`
	FirstKeptEntryID string `json:"firstKeptEntryId,omitzero"`
	TokensBefore     int    `json:"tokensBefore,omitzero"`
}

// Render writes the lines that follow an entry, and returns the last entry in them. After
// none, they begin with the file's header.
func (m *Mirror) Render(w io.Writer, c store.Conversation, after store.EntryID) (last store.EntryID, err error) {
	// An entry that is added from here on may follow a compaction that is not in the list.
	through, err := m.db.LastEntry(c.ID)
	if err != nil {
		return after, err
	}
	checkpoints, err := m.db.Checkpoints(c.ID, after)
	if err != nil {
		return after, err
	}
	out := bufio.NewWriter(w)
	var failure error
	write := func(record any) {
		data, err := codec.Marshal(record)
		if err == nil {
			_, err = out.Write(append(data, '\n'))
		}
		failure = cmp.Or(failure, err)
	}
	var parent *string
	last = after
	if after == 0 {
		write(header{"session", 3, c.UUID, c.Created.Format(isoMillis), m.workspace(c.Session.Agent()), string(c.Session)})
	} else {
		parent = new(lineID(after))
	}
	chain := func(l line) {
		// A pointer into l would keep every earlier line in memory.
		l.ParentID, parent = parent, new(l.ID)
		write(l)
	}
	err = m.db.EachEntry(c.ID, after, func(entry store.Entry) error {
		if entry.ID > through {
			return io.EOF
		}
		for ; len(checkpoints) > 0 && checkpoints[0].Through < entry.ID; checkpoints = checkpoints[1:] {
			if p := checkpoints[0]; p.Compacted > 0 {
				if p.First > p.Through {
					// The compaction kept no entry, so the next one counts as the first that was kept.
					p.First = entry.ID
				}
				chain(line{
					Type: "compaction", ID: fmt.Sprintf("c%07x", p.ID), Timestamp: p.Time.Format(isoMillis),
					Summary: p.Summary, FirstKeptEntryID: lineID(p.First), TokensBefore: p.Compacted,
				})
			}
		}
		chain(line{Type: "message", ID: lineID(entry.ID), Timestamp: entry.Time.Format(isoMillis), Message: new(transcript.Convert(entry))})
		last = entry.ID
		return failure
	})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return last, cmp.Or(err, failure, out.Flush())
}

func lineID(id store.EntryID) string { return fmt.Sprintf("%08x", int64(id)) }
