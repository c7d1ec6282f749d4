package memory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/memory/wording"
)

// minCandidates is the least that each kind of search hands to the ranking.
const minCandidates = 48

// A hunt is one search of an open index.
type hunt struct {
	wording.Question
	text    string
	now     time.Time
	ranking Ranking
	// search lacks its words, which follow from the question.
	search index.Search
	// mayLead, if it is set, limits which passages are followed to others.
	mayLead func(candidate) bool
}

func (m *Memory) newHunt(text string, now time.Time) *hunt {
	h := &hunt{Question: wording.Read(text, now), text: text, now: now, ranking: m.Ranking}
	if m.usesBuiltin() {
		h.ranking.Unrelated = builtinUnrelated
	}
	return h
}

// asksWhen reports whether the period is when something was written, and not when it takes place.
func (h *hunt) asksWhen() bool { return !h.Period.IsZero() && (h.LooksBack || len(h.Subject) == 0) }

// wantsDigest reports whether all that was said in the period is asked for.
func (h *hunt) wantsDigest() bool { return !h.Period.IsZero() && h.LooksBack && len(h.Subject) == 0 }

func (h *hunt) words() index.Words {
	words := h.Words
	if h.LooksBack && len(h.Subject) > 0 || h.wantsDigest() {
		words = h.Subject
	} else if len(words) == 0 {
		return index.Words{Text: h.text}
	}
	return index.Words{Text: strings.Join(words, " "), English: h.English}
}

func (h *hunt) candidates() int { return max(minCandidates, 4*h.ranking.MaxResults) }

// run returns all candidates that score enough, best first.
func (h *hunt) run(x *index.Index) ([]candidate, error) {
	s := h.search
	s.Words, s.N = h.words(), h.candidates()
	inPeriod, err := h.inPeriod(x)
	if err != nil {
		return nil, err
	}
	if s.Also = slices.Concat(s.Also, inPeriod); h.wantsDigest() {
		s.Vector = nil
	}
	matches, err := x.Search(s)
	if err != nil {
		return nil, err
	}
	all := make([]candidate, len(matches))
	for i, m := range matches {
		all[i] = candidate{Match: m, score: h.ranking.score(m)}
	}
	if !h.asksWhen() {
		if all, err = h.followLeads(x, all); err != nil {
			return nil, err
		}
	}
	h.weighPeriod(all, inPeriod)
	return h.ranking.order(all, h.now), nil
}

// maxInPeriod is how many of a period's chunks are scored, besides those that match best.
const maxInPeriod = 1000

// inPeriod returns the chunks of the period, in order of their ids. Of too many it takes an even sample.
func (h *hunt) inPeriod(x *index.Index) (sample []int64, err error) {
	if h.Period.IsZero() {
		return nil, nil
	}
	ids, err := x.Between(h.Period.From, h.Period.To)
	for some := range slices.Chunk(ids, len(ids)/maxInPeriod+1) {
		sample = append(sample, some[0])
	}
	return sample, err
}

const (
	// A passage of the period that is asked about scores at least about digestScore, or
	// backgroundScore if the question has a subject too.
	digestScore, backgroundScore = 0.6, 0.15
	// otherTimes is what a passage from outside it counts for. If the period may be when something
	// takes place, that is otherTimesPerhaps.
	otherTimes, otherTimesPerhaps = 0.5, 0.85
)

// weighPeriod prefers what was written in the period. A digest begins with what opened each
// conversation and note, and has what people said before the replies.
func (h *hunt) weighPeriod(all []candidate, inPeriod []int64) {
	if h.Period.IsZero() {
		return
	}
	least, others := 0.0, otherTimesPerhaps
	if h.wantsDigest() {
		least, others = digestScore, 0
	} else if h.asksWhen() {
		least, others = backgroundScore, otherTimes
	}
	slices.SortFunc(all, func(a, b candidate) int { return cmp.Or(a.First-b.First, cmp.Compare(a.ID, b.ID)) })
	earlier := map[string]float64{}
	for i := range all {
		c := &all[i]
		at := c.Written.In(h.now.Location())
		if _, sampled := slices.BinarySearch(inPeriod, c.ID); !sampled && (at.Before(h.Period.From) || !at.Before(h.Period.To)) {
			c.score *= others
			continue
		}
		share := 0.4
		if !isReply(c.Chunk) {
			share = 0.5 + 0.5/(1+earlier[c.Path])
			earlier[c.Path]++
		}
		c.score += (1 - c.score) * least * share
	}
}
