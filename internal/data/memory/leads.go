package memory

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/memory/wording"
)

const (
	// leads is how many of the best passages are followed.
	leads = 2
	// leadWords is how many of its words a lead is followed by, and perLead how many passages it may find.
	leadWords, perLead = 12, 8
	// leastTie keeps out what shares only a word or two with it.
	leastTie = 0.2
	// nextLink is how closely a message is tied to those just before and after it.
	nextLink = 0.6
	// behindLead keeps even a copy of a lead behind it.
	behindLead = 0.95
)

// followLeads raises the passages that are tied to the best ones, although they may share nothing
// with the question: the note that says where "the fireproof box" is, the later word on a fact, the
// answer to a message. One that is raised stays behind its lead.
func (h *hunt) followLeads(x *index.Index, all []candidate) ([]candidate, error) {
	slices.SortFunc(all, byScore)
	best := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return c.score < h.ranking.MinScore || h.mayLead != nil && !h.mayLead(c) })
	for _, lead := range best[:min(len(best), leads)] {
		tied, err := h.tiedTo(x, lead.Chunk, all)
		if err != nil {
			return nil, err
		}
		for _, t := range tied {
			i := slices.IndexFunc(all, func(c candidate) bool { return c.ID == t.ID })
			if i < 0 {
				i, all = len(all), append(all, candidate{Match: index.Match{Chunk: t.Chunk, Terms: t.Terms}})
			}
			all[i].score += max(0, lead.score-all[i].score) * t.score * behindLead
			all[i].tie = max(all[i].tie, t.tie)
		}
	}
	return all, nil
}

// tiedTo returns other passages, scored by how closely they are tied to one. It looks among the
// candidates and those with the lead's rare words, so its work does not grow with the index.
func (h *hunt) tiedTo(x *index.Index, lead index.Chunk, candidates []candidate) (tied []candidate, err error) {
	said := wording.Read(bodyOf(lead), h.now)
	words := slices.DeleteFunc(said.Subject, func(word string) bool { return word == "user" }) // Notes call their person so.
	covers, err := x.Covers(index.Words{Text: strings.Join(words[:min(len(words), leadWords)], " "), English: said.English})
	if err != nil {
		return nil, err
	}
	var beside []int64
	if isMessage(lead) {
		beside = []int64{lead.ID - 1, lead.ID + 1}
	}
	ids := append(covers.Best(h.candidates()), beside...)
	var vector index.Vector
	if h.search.Vector != nil {
		if vector, err = x.VectorOf(lead.ID); err != nil {
			return nil, err
		}
		for _, c := range candidates[:min(len(candidates), h.candidates())] {
			ids = append(ids, c.ID)
		}
	}
	matches, err := x.Compare(ids, vector)
	for _, m := range matches {
		m.Keywords = covers[m.ID].Share
		c := candidate{Match: m, score: h.ranking.score(m), tie: h.ranking.score(m)}
		if m.Path == lead.Path && slices.Contains(beside, m.ID) && len(bodyOf(m.Chunk)) >= standaloneBytes {
			c.score = max(c.score, nextLink)
		}
		if m.ID != lead.ID && c.score >= leastTie {
			tied = append(tied, c)
		}
	}
	slices.SortFunc(tied, byScore)
	return tied[:min(len(tied), perLead)], err
}
