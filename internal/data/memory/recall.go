package memory

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/memory/wording"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// recallTime is how long a turn waits for recall. Half of it may go to its message's vector.
	recallTime = time.Second
	// askedBytes is how much of a message is searched for.
	askedBytes = 400
	// maxSubject is the most words that a passage can be expected to share with a message.
	maxSubject = 8
	// maxCovering bounds the passages that are looked at for their words, and newestVectors for their meaning.
	maxCovering, newestVectors = 32, 10_000
)

var errRecallTime = errors.New("it takes too long")

// recallScope returns the scope of a turn in which a person speaks who may search their memory.
func (m *Memory) recallScope(t *turn.Turn) (Scope, bool) {
	if t.Origin != turn.FromUser || t.Guest || !t.MayUse("memory_search") {
		return Scope{}, false
	}
	s, err := m.ScopeOf(t)
	return s, err == nil
}

// Recall returns what clearly matters to a turn's message. It is a [feature.Recaller], and never
// fails the turn, since the model can still search.
func (m *Memory) Recall(ctx context.Context, t *turn.Turn, seen feature.Seen) []store.Recollection {
	s, mayRecall := m.recallScope(t)
	if !mayRecall {
		return nil
	}
	passages, err := m.recall(ctx, s, t, seen)
	if errors.Is(err, errRecallTime) {
		m.keepUpNow(t.Authority)
	}
	if err != nil && ctx.Err() == nil {
		m.Log.Warn("a message goes to the model without what memory may have for it", "session", t.Session, "error", err)
	}
	return passages
}

// recall spends as little as it can on a message that memory has nothing for. It first asks the
// watch, and then the index as it is. Only if that has something is the index brought up to date
// and searched, so nothing that has been changed, deleted or forgotten is ever shown.
func (m *Memory) recall(ctx context.Context, s Scope, t *turn.Turn, seen feature.Seen) (passages []store.Recollection, err error) {
	w, stale, err := m.watchOf(s, t)
	if err != nil || !stale && !w.hasMoreThan(t.Claim.Conversation) && (seen.From == 0 || w.pastCount == 0) {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, m.patience, errRecallTime)
	defer cancel()
	at := cmp.Or(t.Time, time.Now()).In(m.ZoneOf(m.DB.Reader, t.User()))
	r := &recaller{hunt: m.newHunt(m.Secrets.Redact(asked(t.Text, at)), at), turn: t, seen: seen}
	// Even a greeting gets the model and the index ready for the message that follows.
	isLoaded := m.usesBuiltin() && m.Builtin.Ready()
	if len(r.Subject) == 0 && !r.wantsDigest() {
		if stale {
			err = m.with(ctx, s, func(*open) error { return nil })
		}
		return nil, err
	}
	if isLoaded {
		r.search.Vector, r.search.Among = m.vectorAtOnce(ctx, r.text), newestVectors
	}
	if !stale && r.search.Vector == nil && !r.wantsDigest() && m.lacksWords(ctx, s, r) {
		return nil, nil
	}
	err = m.with(ctx, s, func(o *open) (err error) {
		passages, err = r.choose(o, s)
		return err
	})
	return passages, err
}

// lacksWords reports whether the index as it is has nothing for a message's words. If it cannot
// tell, the search that follows repairs the index or says why not.
func (m *Memory) lacksWords(ctx context.Context, s Scope, r *recaller) (lacks bool) {
	unlock, err := m.lock(ctx, s.name())
	if err != nil {
		return false
	}
	defer unlock()
	err = m.indexes().Glance(s.name(), func(x *index.Index) error {
		covering, err := r.covering(x)
		lacks = len(covering) == 0
		return err
	})
	return lacks && err == nil
}

// watchOf returns a scope's watch, and whether its index is known to lack something that matters.
func (m *Memory) watchOf(s Scope, t *turn.Turn) (w *watch, stale bool, err error) {
	if w = m.watches.get(s); w == nil {
		if exists, err := m.indexes().Has(s.name()); exists || m.oneShot || err != nil {
			return nil, true, err
		}
		w = emptyWatch(s)
		m.watches.put(s, w)
	}
	return w, m.Notes && w.changed(m.promptBytes) || m.Conversations && m.upkeep.awaitsEarlier(s, t), nil
}

// vectorAtOnce returns nil if the built-in model is slow. A provider is never asked: it would
// get every message, and how near is near enough is known only for this model.
func (m *Memory) vectorAtOnce(ctx context.Context, text string) index.Vector {
	ctx, cancel := context.WithTimeout(ctx, m.patience/2)
	defer cancel()
	result, err := m.Builtin.Embed(ctx, llm.ForQuery, []string{text})
	if err != nil {
		m.Log.Debug("recall goes by keywords", "error", err)
		return nil
	}
	return index.Pack(result.Vectors[0])
}

var questionSentence = lazy.Regexp(`(?:[^.!?\n。！？]|[.!]\S)+[?？]`)

// asked returns the part of a message that is searched for: its questions if they have a subject
// of their own, and else its beginning.
func asked(message string, at time.Time) string {
	if strings.ContainsAny(strings.TrimRight(message, "?？ \n"), ".!?\n。！？") {
		questions := textfile.Tail(strings.Join(questionSentence().FindAllString(textfile.Tail(message, 4*askedBytes), -1), " "), askedBytes)
		if q := wording.Read(questions, at); len(q.Subject) > 1 || q.LooksBack {
			return strings.TrimSpace(questions)
		}
	}
	return textfile.Head(message, askedBytes)
}

// A recaller does the search for one message.
type recaller struct {
	*hunt
	turn *turn.Turn
	seen feature.Seen
}

// covering returns the chunks that have most of the message's subject, and would add something.
func (r *recaller) covering(x *index.Index) ([]int64, error) {
	if len(r.Subject) > maxSubject {
		return nil, nil
	}
	covers, err := x.Covers(index.Words{Text: strings.Join(r.Subject, " "), English: r.English})
	maps.DeleteFunc(covers, func(_ int64, c index.Cover) bool { return !coversEnough(c) })
	if err != nil || len(covers) == 0 {
		return nil, err
	}
	chunks, err := x.Chunks(covers.Best(maxCovering))
	return idsOf(slices.DeleteFunc(chunks, func(c index.Chunk) bool { return !r.adds(c) })), err
}
