package history

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

const (
	// recent is how many of the newest replies keep their tool output, and how many of
	// the newest turns are never dropped.
	recent = 3
	// maxStored bounds what a turn loads, as a multiple of the target: what is pruned
	// or dropped is still read, until a compaction puts it behind the summary.
	maxStored = 4
)

// Prune tries to bring the window down to target tokens without a model: first old
// tool output goes, then the answers to the turns least related to the newest. It
// reports whether that is enough, and changes nothing if not.
func (w *Window) Prune(target int) bool {
	next := *w
	if tokens(next.live()) > maxStored*target {
		return false
	}
	next.Pruned = max(next.Pruned, next.nthLast(llm.Assistant, recent))
	if excess := next.Measure().Total() - target; excess > 0 {
		next.dropIrrelevant(excess)
	}
	if next.Measure().Total() > target {
		return false
	}
	*w = next
	return true
}

// nthLast returns the id of the nth newest entry of a role, or zero.
func (w *Window) nthLast(role llm.Role, n int) store.EntryID {
	for _, entry := range slices.Backward(w.live()) {
		if entry.Message.Role == role {
			n--
			if n == 0 {
				return entry.ID
			}
		}
	}
	return 0
}

// An exchange is a user's message with all that followed it.
type exchange struct {
	id    store.EntryID
	terms map[string]int
	// length is in terms; saving is the tokens that dropping it frees.
	length, saving int
	score          float64
}

func (w *Window) exchanges() (all []*exchange) {
	for _, entry := range w.shown() {
		m := entry.Message
		if m.Role == llm.User {
			all = append(all, &exchange{id: entry.ID, terms: map[string]int{}, saving: -llm.EstimateTokens(shortened(m.Text)) - 24})
		}
		if len(all) == 0 {
			continue
		}
		e := all[len(all)-1]
		e.saving += m.Tokens()
		for _, term := range terms(unstamped(m.Text)) {
			e.terms[term]++
			e.length++
		}
	}
	return all
}

func (w *Window) dropIrrelevant(excess int) {
	all := w.exchanges()
	if len(all) <= recent {
		return
	}
	old := all[:len(all)-recent]
	scoreBM25(old, all[len(all)-1].terms)
	slices.SortStableFunc(old, func(a, b *exchange) int { return cmp.Compare(a.score, b.score) })
	w.Dropped = slices.Clone(w.Dropped)
	for _, e := range old {
		if excess > 0 && e.id != 0 && e.saving > 0 && !slices.Contains(w.Dropped, e.id) {
			w.Dropped, excess = append(w.Dropped, e.id), excess-e.saving
		}
	}
}

func scoreBM25(documents []*exchange, query map[string]int) {
	const k1, b = 1.2, 0.75
	n, total, containing := float64(len(documents)), 1, map[string]int{}
	for _, d := range documents {
		total += d.length
		for term := range d.terms {
			containing[term]++
		}
	}
	for _, d := range documents {
		for term, count := range d.terms {
			if query[term] > 0 {
				tf, df := float64(count), float64(containing[term])
				idf := math.Log(1 + (n-df+0.5)/(df+0.5))
				d.score += idf * tf * (k1 + 1) / (tf + k1*(1-b+b*float64(d.length)*n/float64(total)))
			}
		}
		// Rounding keeps the order of a map from breaking ties.
		d.score = math.Round(d.score*1e6) / 1e6
	}
}

// terms splits text into words, and scripts that have no spaces into pairs of characters.
func terms(text string) (found []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes := []rune(word)
		if len(runes) < 3 || !slices.ContainsFunc(runes, func(r rune) bool {
			return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
		}) {
			found = append(found, word)
			continue
		}
		for i := range len(runes) - 1 {
			found = append(found, string(runes[i:i+2]))
		}
	}
	return found
}
