package memory

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/origin"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	maxQueryBytes = 1000
	maxResults    = 50
)

// A Query is a search. Fields that are left out take the values of [Ranking].
type Query struct {
	Text       string   `json:"query"`
	MaxResults int      `json:"maxResults,omitzero"`
	MinScore   *float64 `json:"minScore,omitzero"`
}

// A Hit is a passage that was found.
type Hit struct {
	Path      string  `json:"path"`
	StartLine int     `json:"startLine"`
	EndLine   int     `json:"endLine"`
	Day       string  `json:"day,omitzero"`
	Score     float64 `json:"score"`
	Text      string  `json:"text"`
	// Untrusted says that it was written after reading text from outside.
	Untrusted bool `json:"untrusted,omitzero"`

	// outside names that text.
	outside string
}

// Results are hits, best first.
type Results struct {
	Hits []Hit `json:"hits"`
	// Degraded says why the search could not use all embeddings.
	Degraded string `json:"degraded,omitzero"`
}

// Search finds passages on a scope, for someone whose time and zone are those of now. A failure of
// embeddings does not fail it.
func (m *Memory) Search(ctx context.Context, s Scope, q Query, now time.Time) (r Results, err error) {
	text := textfile.Head(strings.TrimSpace(m.Secrets.Redact(q.Text)), maxQueryBytes)
	if text == "" {
		return r, turn.Notice("The query is empty. Say what to look for.")
	}
	h := m.newHunt(text, now)
	ranking := &h.ranking
	ranking.MaxResults = min(cmp.Or(max(0, q.MaxResults), ranking.MaxResults), maxResults)
	if q.MinScore != nil {
		ranking.MinScore = *q.MinScore
	}
	err = m.with(ctx, s, func(o *open) (err error) {
		r = Results{Degraded: m.SetupProblem}
		if m.embedder() != nil && ranking.VectorWeight > 0 && !h.wantsDigest() {
			if h.search.Vector, r.Degraded, err = o.prepareVectors(ctx, text); err != nil {
				return err
			}
		}
		all, err := h.run(o.index)
		for _, c := range ranking.best(all) {
			outside, failure := o.outsideIn(s, c.Path, c.Untrusted)
			err = errors.Join(err, failure)
			r.Hits = append(r.Hits, Hit{
				Path: c.Path, StartLine: c.First, EndLine: c.Last, Day: c.Written.Day(now.Location()), Score: c.score,
				Text: m.Secrets.Redact(c.Text), Untrusted: outside != "", outside: outside,
			})
		}
		return err
	})
	return r, err
}

// pastWithOutside names a conversation that has read outside text, as a source of that.
const pastWithOutside = "an earlier conversation that had read outside text"

// outsideIn names the outside text that may be in a passage, or returns "".
func (o *open) outsideIn(s Scope, path string, marked bool) (string, error) {
	switch past, isPast := o.pasts[path]; {
	case past.Untrusted:
		return pastWithOutside, nil
	case isPast:
		return "", nil
	case marked:
		return origin.Marked, nil
	}
	return o.outsideInNote(s, path)
}

func (m *Memory) outsideInNote(s Scope, name string) (string, error) {
	if name == longTermNote {
		return "", nil // Nothing enters it that its person does not stand behind.
	}
	return m.Origins.Of(s.Dir, name)
}
