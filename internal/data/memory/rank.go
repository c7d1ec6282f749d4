package memory

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/data/memory/index"
)

// Ranking says which passages a search returns.
type Ranking struct {
	MaxResults int
	// MinScore applies before decay, so that age reorders passages and hides none.
	MinScore                 float64
	VectorWeight, TextWeight float64
	// Unrelated is the cosine that counts for nothing.
	Unrelated float64
	// Diversity is 1 − λ of maximal marginal relevance. Zero turns it off.
	Diversity float64
	// HalfLifeDays is the age at which a dated passage scores half. Zero turns it off.
	HalfLifeDays float64
}

type candidate struct {
	index.Match
	score float64
	// tie is the most that it has in common with a lead.
	tie float64
}

// builtinUnrelated is the cosine that the built-in model gives texts with nothing in common.
const builtinUnrelated = 0.55

// score combines a match's words and meaning.
func (r Ranking) score(m index.Match) float64 {
	if m.Similarity == nil {
		return m.Keywords
	}
	nearness := max(0, *m.Similarity-r.Unrelated) / (1 - r.Unrelated)
	return (r.VectorWeight*nearness + r.TextWeight*m.Keywords) / (r.VectorWeight + r.TextWeight)
}

// order returns the candidates that score enough, the best first, and of equals the latest.
func (r Ranking) order(all []candidate, now time.Time) []candidate {
	all = slices.DeleteFunc(all, func(c candidate) bool { return c.score == 0 || c.score < r.MinScore })
	for i, c := range all {
		if r.HalfLifeDays > 0 && c.Written != "" {
			all[i].score *= math.Exp2(-max(0, math.Floor(now.Sub(c.Written.In(now.Location())).Hours()/24)) / r.HalfLifeDays)
		}
	}
	slices.SortFunc(all, byScore)
	return all
}

func byScore(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.Written, a.Written), cmp.Compare(a.Path, b.Path), a.First-b.First, cmp.Compare(a.ID, b.ID))
}

// best returns the results among candidates that are in order.
func (r Ranking) best(all []candidate) []candidate {
	if r.Diversity > 0 {
		return r.diversify(all)
	}
	return all[:min(len(all), r.MaxResults)]
}

// diversify takes, each time, the candidate that best combines its score with being
// unlike those already taken.
func (r Ranking) diversify(all []candidate) (taken []candidate) {
	words, likeness := make([]map[string]bool, len(all)), make([]float64, len(all))
	for i, c := range all {
		words[i] = map[string]bool{}
		for word := range strings.FieldsSeq(c.Terms) {
			words[i][word] = true
		}
	}
	worth := func(i int) float64 { return (1-r.Diversity)*all[i].score/all[0].score - r.Diversity*likeness[i] }
	for range min(len(all), r.MaxResults) {
		best := 0
		for i := range all {
			if worth(i) > worth(best) {
				best = i
			}
		}
		taken, likeness[best] = append(taken, all[best]), math.Inf(1)
		for i := range all {
			likeness[i] = max(likeness[i], jaccard(words[i], words[best]))
		}
	}
	return taken
}

func jaccard(a, b map[string]bool) float64 {
	shared := 0
	for word := range a {
		if b[word] {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(a)+len(b)-shared))
}
