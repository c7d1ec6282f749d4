package openclaw

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// An entry is what OpenClaw knows of a session.
type entry struct {
	SessionID        string  `json:"sessionId"`
	SessionFile      string  `json:"sessionFile"`
	UpdatedAt        float64 `json:"updatedAt"`
	Label            string  `json:"label"`
	Subject          string  `json:"subject"`
	ProviderOverride string  `json:"providerOverride"`
	ModelOverride    string  `json:"modelOverride"`
	ThinkingLevel    string  `json:"thinkingLevel"`
}

// A record is one transcript of an agent, in either layout.
type record struct {
	agent string
	// key is empty if nothing says which session it belonged to.
	key string
	entry
	// facts is the whole entry, in which ids still have their capitals.
	facts string
	// current says that the session goes on in it.
	current bool
	read    func() (string, error)
}

// records lists an agent's transcripts: the current ones oldest first, then the rest newest first.
func (im *importer) records(agent string) (all []record) {
	seen := map[string]bool{}
	for _, r := range slices.Concat(im.storedRecords(agent), im.fileRecords(agent)) {
		// A job's run is listed a second time, under a longer key.
		if !seen[r.SessionID] {
			all, seen[r.SessionID] = append(all, r), true
		}
	}
	order := func(r record) float64 {
		if r.current {
			return r.UpdatedAt - 1e15
		}
		return -r.UpdatedAt
	}
	slices.SortStableFunc(all, func(a, b record) int { return cmp.Compare(order(a), order(b)) })
	return all
}

func (im *importer) fileRecords(agent string) (all []record) {
	dir := filepath.Join("agents", agent, "sessions")
	names := im.list(dir)
	reader := func(name string) func() (string, error) {
		return func() (string, error) {
			data, err := os.ReadFile(im.path(dir, name))
			if err == nil && strings.HasSuffix(name, ".zst") {
				return unzstd(string(data))
			}
			return textfile.Decode(data), err
		}
	}
	var index map[string]codec.Raw
	im.readJSON(&index, dir, "sessions.json")
	claimed := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(index)) {
		r := record{agent: agent, key: key, facts: string(index[key]), current: true}
		if codec.Unmarshal(index[key], &r.entry) != nil || r.SessionID == "" {
			im.skip("session "+key, "its entry in sessions.json names no transcript")
			continue
		}
		// The stored path is absolute, and wrong in a folder that was moved.
		name := path.Base(strings.ReplaceAll(r.SessionFile, `\`, "/"))
		if !slices.Contains(names, name) {
			i := slices.IndexFunc(names, func(name string) bool {
				return strings.HasPrefix(name, r.SessionID) && strings.HasSuffix(name, ".jsonl")
			})
			if i < 0 {
				im.skip("session "+key, "it has no transcript")
				continue
			}
			name = names[i]
		}
		claimed[name], r.read = true, reader(name)
		all = append(all, r)
	}
	deleted := 0
	for _, name := range names {
		id, suffix, isTranscript := strings.Cut(name, ".jsonl")
		info, err := os.Stat(im.path(dir, name))
		switch {
		case !isTranscript || claimed[name] || err != nil || strings.Contains(id, "."):
		case strings.HasPrefix(suffix, ".deleted."):
			deleted++
		case suffix == "" || strings.HasPrefix(suffix, ".reset."):
			id, _, _ = strings.Cut(id, "-topic-")
			all = append(all, record{agent: agent, entry: entry{SessionID: id, UpdatedAt: float64(info.ModTime().UnixMilli())}, read: reader(name)})
		}
	}
	if deleted > 0 {
		im.skip(fmt.Sprintf("deleted sessions of %s (%d)", agent, deleted), "they were deleted in OpenClaw")
	}
	return all
}

func (im *importer) storedRecords(agent string) (all []record) {
	db := im.agentData[agent]
	for _, row := range db.rows("sessions", `
		SELECT w.session_id, w.session_key, coalesce(n.entry_json, '{}'), w.session_id = n.current_session_id, w.updated_at
		FROM session_windows w LEFT JOIN session_nodes n USING (session_key) ORDER BY w.session_key`) {
		r := record{agent: agent, key: row[1], facts: row[2], current: row[3] == "1"}
		// The history is imported even if its entry does not decode.
		_ = codec.Unmarshal([]byte(r.facts), &r.entry)
		_, _ = fmt.Sscan(row[4], &r.UpdatedAt)
		r.SessionID, r.read = row[0], func() (string, error) { return im.storedTranscript(agent, row[0]) }
		all = append(all, r)
	}
	for _, row := range db.rows("archived sessions", `
		SELECT session_id, session_key, encoding, created_at FROM session_transcript_archives WHERE reason = 'reset' ORDER BY created_at DESC`) {
		r := record{agent: agent, key: row[1], entry: entry{SessionID: row[0]}, read: func() (string, error) {
			blobs, err := db.query(`SELECT archive_blob FROM session_transcript_archives WHERE session_id = ? AND created_at = ?`, row[0], row[3])
			if err != nil || len(blobs) == 0 {
				return "", err
			} else if row[2] == "zstd" {
				return unzstd(blobs[0][0])
			}
			return blobs[0][0], nil
		}}
		_, _ = fmt.Sscan(row[3], &r.UpdatedAt)
		all = append(all, r)
	}
	return all
}

// storedTranscript returns a session's events as the lines of a file.
func (im *importer) storedTranscript(agent, id string) (string, error) {
	db := im.agentData[agent]
	rows, err := db.query(`SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq`, id)
	if err == nil && len(rows) == 0 {
		return im.coldTranscript(agent, id)
	}
	var lines strings.Builder
	for _, row := range rows {
		if row[0] == "" {
			row[0], _ = unzstd(row[1])
		}
		lines.WriteString(cmp.Or(strings.ReplaceAll(row[0], "\n", " "), "damaged") + "\n")
	}
	return lines.String(), err
}

// coldTranscript reads a session that OpenClaw has packed away for being old.
func (im *importer) coldTranscript(agent, id string) (string, error) {
	rows, err := im.agentData[agent].query(`SELECT archive_blob, archive_name FROM session_transcript_cold_archives WHERE session_id = ?`, id)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	packed := []byte(rows[0][0])
	if len(packed) == 0 {
		if packed, err = os.ReadFile(im.path("agents", agent, "sessions", "cold", filepath.Base(rows[0][1]))); err != nil {
			return "", err
		}
	}
	unpacked, err := unzstd(string(packed))
	var lines strings.Builder
	for line := range strings.Lines(unpacked) {
		var item struct {
			Kind string `json:"kind"`
			Row  struct {
				Event string `json:"event_json"`
			} `json:"row"`
		}
		err = errors.Join(err, codec.Unmarshal([]byte(line), &item))
		if item.Kind == "event" {
			lines.WriteString(item.Row.Event + "\n")
		}
	}
	return lines.String(), err
}
