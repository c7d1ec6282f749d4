package mirror

import (
	"errors"
	"fmt"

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

// Render returns the lines that follow an entry, and the last entry in them. After
// none, they begin with the file's header.
func (m *Mirror) Render(c store.Conversation, after store.EntryID) (lines []byte, last store.EntryID, err error) {
	entries, err := m.db.Entries(c.ID, after)
	checkpoints, checkpointsErr := m.db.Checkpoints(c.ID, after)
	err = errors.Join(err, checkpointsErr)
	write := func(record any) {
		data, marshalErr := codec.Marshal(record)
		lines, err = append(append(lines, data...), '\n'), errors.Join(err, marshalErr)
	}
	var parent *string
	last = after
	if after == 0 {
		write(header{"session", 3, c.UUID, c.Created.Format(isoMillis), m.workspace(c.Session.Agent()), string(c.Session)})
	} else {
		parent = new(lineID(after))
	}
	chain := func(l line) {
		l.ParentID, parent = parent, &l.ID
		write(l)
	}
	for _, entry := range entries {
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
	}
	return lines, last, err
}

func lineID(id store.EntryID) string { return fmt.Sprintf("%08x", int64(id)) }
