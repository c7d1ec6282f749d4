package memory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// callTime is how long a slow model may take, and holdTime how long a node that has died
	// keeps others from its work.
	callTime, holdTime = 10 * time.Minute, 12 * time.Minute
	// maxMisses is how many answers of no use are paid for.
	maxMisses = 3
	// A failure is tried again after half the age of the words, within these bounds.
	minRetry, maxRetry = 15 * time.Minute, 12 * time.Hour
	// maxAge outlasts a monthly budget that is used up.
	maxAge = 35 * 24 * time.Hour
)

// errWithdrawn says that words were forgotten or deleted while the model read them.
var errWithdrawn = errors.New("the words have changed")

// learn learns from the oldest turns of a speaker, if wanted still says so once they are its
// alone. It reports whether it has got through some. A failure of the model is logged and tried
// again later, and only one of the database is returned.
func (l *learner) learn(ctx context.Context, s store.Speaker, wanted func(store.Reader) (bool, error)) (progress bool, err error) {
	var through int64
	err = l.DB.UpdateUnsynced(func(tx *store.Tx) error {
		through = 0
		if yes, err := wanted(tx.Reader); !yes || err != nil {
			return err
		}
		through, err = tx.HoldUnlearned(s, time.Now().Add(holdTime))
		return err
	})
	if err != nil || through == 0 {
		return false, err
	}
	b := &batch{learner: l, speaker: s, through: through}
	failure := b.study(ctx)
	progress = failure == nil
	due, over := time.Now(), progress
	if !progress && ctx.Err() == nil && !errors.Is(failure, errWithdrawn) {
		var age time.Duration
		if len(b.turns) > 0 {
			age, over = time.Since(b.turns[0].Created), b.turns[0].Misses >= maxMisses
		}
		due, over = due.Add(min(max(age/2, minRetry), maxRetry)), over || age > maxAge
		if over {
			l.Log.Warn("cannot learn from a conversation, and gives up; a search still finds it", "conversation", s.Conversation, "error", failure)
		} else {
			l.Log.Warn("cannot learn from a conversation; trying again later", "conversation", s.Conversation, "error", failure)
		}
	}
	return progress, l.DB.Update(func(tx *store.Tx) (err error) {
		if progress {
			err = b.propose(tx)
		}
		if over {
			err = errors.Join(err, tx.DropUnlearned(b.turns...))
		}
		return errors.Join(err, tx.ReleaseUnlearned(s, through, due))
	})
}

// A batch is those of a speaker's turns that one call of the model is about.
type batch struct {
	*learner
	speaker store.Speaker
	// through is the last turn that it may take.
	through int64
	turns   []store.Unlearned

	// turn stands for the speaker with the budget, undo and the notes' origins.
	turn  *turn.Turn
	scope Scope
	material
	lesson lesson
}

// study puts what the turns teach into the notes. The answer is committed first and saving it twice
// changes nothing, so a kill in between costs neither a fact nor a second call.
func (b *batch) study(ctx context.Context) (err error) {
	if b.turns, err = b.DB.UnlearnedOf(b.speaker, b.through, maxBatchTurns); err != nil || len(b.turns) == 0 {
		return err
	}
	// A gateway that starts after months of use without one must not pay for all of them at once.
	if last := b.turns[len(b.turns)-1]; time.Since(last.Created) > b.quiet()+maxAge {
		b.Log.Warn("some turns are too old to be learned from; a search still finds them", "conversation", last.Conversation)
		return nil
	}
	if allowed, err := b.admit(); !allowed || err != nil {
		return err
	}
	model, err := b.Checker(b.turn)
	if err != nil {
		return err
	}
	room := roomIn(model.Info().Window)
	if stored := b.turns[0].Lesson; stored != "" && codec.Unmarshal([]byte(stored), &b.lesson) == nil {
		b.through = b.lesson.Through
	}
	if err := b.gather(room); err != nil {
		return err
	} else if len(b.said) == 0 {
		b.lesson = lesson{}
		return nil
	}
	if b.lesson.Words != b.digest() {
		ctx, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		if err := b.keep(b.ask(ctx, model, room)); err != nil {
			return err
		}
		b.through = b.lesson.Through
		if err := b.gather(room); err != nil {
			return err
		} else if b.lesson.Words != b.digest() {
			return errWithdrawn
		}
	}
	return b.apply()
}

// learningOff holds a person's own wish that nothing be learned from what they say.
func learningOff(user string) store.State[bool] { return store.State[bool]("learning off for " + user) }

// admit reports whether the speaker could still save a fact there themselves, and wants to be learned from.
func (b *batch) admit() (bool, error) {
	first := b.turns[0]
	b.turns = withRole(b.turns, first.Authority.Role)
	b.turn = &turn.Turn{Request: *turn.NewRequest(first.Authority, turn.FromEvent, "learning:"+string(first.Run), "")}
	b.turn.Job, b.turn.Claim = turn.LearningJob, turn.Claim{Run: b.turn.Run(), Conversation: first.Conversation}
	role, err := b.Standing(b.DB.Reader, first.Authority)
	off, offErr := learningOff(first.User).Get(b.DB.Reader)
	_, hasAgent := b.env.Agent(first.Authority.Agent())
	if err := errors.Join(err, offErr); err != nil || role != first.Authority.Role || off || !hasAgent {
		return false, err
	}
	if err := b.Prepare(b.turn); err != nil || !b.turn.MayUse("memory_save") {
		return false, err
	}
	if b.scope, err = b.ScopeOf(b.turn); errors.Is(err, ErrNoScope) {
		return false, nil
	}
	return err == nil, err
}

// withRole returns the first turns, as far as they have a role. Another role has other notes.
func withRole(turns []store.Unlearned, role turn.Role) []store.Unlearned {
	for i, u := range turns {
		if u.Authority.Role != role {
			return turns[:i]
		}
	}
	return turns
}

// keep commits the model's lesson, or counts an answer of no use.
func (b *batch) keep(taught lesson, failure error) error {
	first := &b.turns[0]
	switch {
	case errors.Is(failure, errMalformed):
		first.Misses++
	case failure != nil:
		return failure
	default:
		taught.Words, taught.Through = b.digest(), b.turns[len(b.turns)-1].ID
		encoded, err := codec.Marshal(taught)
		if err != nil {
			return err
		}
		b.lesson, first.Lesson = taught, string(encoded)
	}
	return errors.Join(failure, b.DB.Update(func(tx *store.Tx) error { return tx.NoteLesson(*first) }))
}

// apply writes the lesson's corrections and facts.
func (b *batch) apply() error {
	if b.foreign {
		b.turn.Outside.Add("what someone other than an owner wrote in a shared session")
	}
	last := b.said[len(b.said)-1].at
	for _, c := range b.lesson.Corrections {
		result, err := b.replaceLine(b.turn, b.scope, c.Old, c.New)
		if errors.Is(err, errLineGone) { // Whoever has changed it since knew better.
			continue
		} else if err != nil {
			return fmt.Errorf("correct %s: %w", c.Old.Note, err)
		}
		b.noteSource(b.turn, b.scope, corrected, last, result)
	}
	note, err := b.learnedNote(last)
	if err != nil || len(b.lesson.Facts) == 0 {
		return err
	}
	// A deletion goes by the sources to the folders that have such a note.
	b.noteSource(b.turn, b.scope, learned, last, b.lesson.Facts...)
	return b.add(b.turn, b.scope, note, b.lesson.Facts...)
}

// unlearn keeps a fact that is being forgotten from being learned out of words that still wait,
// and reports whether any had it. It is less strict than hiding them, since they stay searchable.
func (m *Memory) unlearn(t *turn.Turn, s Scope, text string) (found bool, err error) {
	near, err := m.DB.UnlearnedNear(&t.Authority)
	f, bySpeaker := newFact(text), map[store.Speaker][]store.Unlearned{}
	if err != nil || len(f.terms) == 0 {
		return false, err
	}
	for _, u := range near {
		if theirs, err := m.ScopeOf(&turn.Turn{Request: turn.Request{Authority: u.Authority}}); err == nil && theirs.Dir == s.Dir {
			bySpeaker[u.Speaker] = append(bySpeaker[u.Speaker], u)
		}
	}
	var stating []store.Unlearned
	for _, turns := range bySpeaker {
		err := m.eachTurn(turns, func(u store.Unlearned, told material) bool {
			if 2*f.shared(oneLine(told.words())) >= len(f.terms) {
				stating = append(stating, u)
			}
			return true
		})
		if err != nil {
			return false, err
		}
	}
	if len(stating) == 0 {
		return false, nil
	}
	return true, m.DB.Update(func(tx *store.Tx) error { return tx.DropUnlearned(stating...) })
}
