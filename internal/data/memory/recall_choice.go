package memory

import (
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/memory/wording"
	"github.com/chela-agent/chela/internal/store"
)

// These were chosen on the tuning half of testdata/recall_hard.txt.
const (
	// A passage matters if it has clearShare of the weight of a message's subject, or fairShare in two words or more.
	clearShare, fairShare = 0.7, 0.4
	// It also matters if the built-in model finds it as near as clearCosine, or fairCosine with some of the words.
	clearCosine, fairCosine, someWords = 0.74, 0.69, 0.15
	// And it matters if it has closeTie in common with one of the best that do.
	closeTie = 0.3
	// But it is left out if it scores less than shareOfBest of the best.
	shareOfBest = 0.5
)

const (
	// A message gets at most maxRecalled passages, or maxDigest if it asks what was said in a period.
	maxRecalled, maxDigest = 4, 12
	recalledBytes          = 1500
)

func coversEnough(c index.Cover) bool {
	return c.Share >= clearShare || c.Terms > 1 && c.Share >= fairShare
}

// matches reports whether a passage matters by its own words or meaning.
func (r *recaller) matches(c candidate) bool {
	isNear := c.Similarity != nil && (*c.Similarity >= clearCosine || *c.Similarity >= fairCosine && c.Keywords >= someWords)
	return isNear || slices.Contains(r.search.Also, c.ID)
}

// adds reports whether a chunk may be recalled unasked, and tells the model something new. Of
// conversations that is only what people said in their own words: a reply is general knowledge, or
// repeats a note or outside text.
func (r *recaller) adds(c index.Chunk) bool {
	body := bodyOf(c)
	switch {
	case c.Path == unconfirmedNote, isMessage(c) && (c.Untrusted || isReply(c)):
		return false
	case isMessage(c) && !r.wantsDigest() && (isOnlyQuestions(body) || r.isRepeatOf(body)):
		return false
	}
	return body != "" && !r.seen.Has(body)
}

// bodyOf returns a chunk's text as it stands in its source, without a label or a heading.
func bodyOf(c index.Chunk) string {
	text := c.Text
	if isMessage(c) {
		_, text, _ = strings.Cut(text, ": ")
	}
	for heading.MatchString(text) {
		_, text, _ = strings.Cut(text, "\n")
		text = strings.TrimSpace(text)
	}
	return text
}

func isOnlyQuestions(text string) bool {
	return strings.TrimSpace(questionSentence().ReplaceAllString(text, "")) == ""
}

// isRepeatOf reports whether an earlier message has no subject that this one lacks.
func (r *recaller) isRepeatOf(earlier string) bool {
	own := index.Terms(textfile.Head(r.turn.Text, 4*askedBytes))
	subject := index.Terms(strings.Join(wording.Read(earlier, r.now).Subject, " "))
	return !slices.ContainsFunc(subject, func(term string) bool { return !slices.Contains(own, term) })
}

// choose returns the best of the passages that matter, the oldest first, so that the latest word
// on a fact is read last.
func (r *recaller) choose(o *open, s Scope) (passages []store.Recollection, err error) {
	if r.search.Also, err = r.covering(o.index); err != nil {
		return nil, err
	}
	r.mayLead = func(c candidate) bool { return r.matches(c) && r.adds(c.Chunk) }
	all, err := r.run(o.index)
	if err != nil {
		return nil, err
	}
	limit, room := maxRecalled, r.turn.ResultBytes(recalledBytes)
	if r.wantsDigest() {
		limit = maxDigest
	}
	var chosen []candidate
	for _, c := range all {
		if len(chosen) == limit || len(chosen) > 0 && !r.wantsDigest() && c.score < shareOfBest*chosen[0].score {
			break
		}
		matters := r.wantsDigest() || r.matches(c) || c.tie >= closeTie
		repeats := func(other candidate) bool { return bodyOf(other.Chunk) == bodyOf(c.Chunk) }
		// A long passage is let in if it comes first, or long settings would rule out all.
		if matters && (len(c.Text) <= room || len(chosen) == 0) && r.adds(c.Chunk) && !slices.ContainsFunc(chosen, repeats) {
			c.Text = textfile.Excerpt(o.Secrets.Redact(c.Text), room)
			chosen, room = append(chosen, c), room-len(c.Text)
		}
	}
	zone := r.now.Location()
	slices.SortStableFunc(chosen, func(a, b candidate) int { return a.Written.In(zone).Compare(b.Written.In(zone)) })
	for _, c := range chosen {
		p := store.Recollection{Source: c.Path, Text: c.Text}
		if isMessage(c.Chunk) {
			p.Source, p.Origin = "conversation of "+c.Written.Day(zone), o.pasts[c.Path].ID
		} else if outside, err := o.outsideIn(s, c.Path, c.Untrusted); err != nil {
			return nil, err
		} else if outside != "" {
			p.Source += ", which may hold outside text"
			r.turn.Outside.Add(outside)
		}
		if !isMessage(c.Chunk) && slices.ContainsFunc(chosen, func(c candidate) bool { return isMessage(c.Chunk) }) {
			when, err := o.correctedAt(s, c.Text)
			if err != nil {
				return nil, err
			} else if !when.IsZero() {
				p.Source += ", corrected on " + when.In(zone).Format(time.DateOnly) + ", which overrules what was said before"
			}
		}
		passages = append(passages, p)
	}
	return passages, nil
}

// correctedAt returns when a line of a passage was last corrected, or zero if none was.
func (m *Memory) correctedAt(s Scope, passage string) (last time.Time, err error) {
	var digests []string
	for text := range strings.Lines(passage) {
		digests = append(digests, digestOfLine(text), digestOfLine(strings.TrimLeft(text, "-* ")))
	}
	sources, err := m.DB.FactSources(s.notes(), digests)
	for _, source := range sources {
		if source.How == corrected && source.Said.After(last) {
			last = source.Said
		}
	}
	return last, err
}
