// Package outage has turns wait while their model's service is down, and tells those who
// are held up by that.
package outage

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// pause is the longest time between two tries, unless the service asks for more.
	pause = 20 * time.Second
	// hours is how long a turn waits.
	hours = 6
	// maxCostlyTries bounds the tries that time out or break off. The service may charge for
	// each, and the request itself may be the cause.
	maxCostlyTries = 3
)

// Wait suspends a turn that has failed because its model's service is down or overloaded,
// and then returns [turn.ErrWaiting]. Otherwise it returns the turn's error.
func Wait(db *store.DB, t *turn.Turn, cause error) error {
	failure := soonestBack(cause)
	if failure == nil || t.Awaited || failure.Kind == llm.Timeout && failure.Status == 0 && t.OutageSince.IsZero() {
		return cause
	}
	now, since := time.Now(), t.OutageSince
	if since.IsZero() || since.After(now) { // The clock may have been set back.
		since = now
	}
	// Turns that failed together do not all try again together.
	retryAt := now.Add(max(failure.RetryAfter, pause-rand.N(pause/4)))
	if retryAt.Sub(since) > hours*time.Hour {
		if t.OutageSince.IsZero() {
			return cause
		}
		return errors.Join(turn.Notice(fmt.Sprintf("I have given up waiting for the model, which I do for up to %d hours. %s", hours, turn.Explain(cause))), cause)
	}
	err := db.Advance(t.Claim, func(tx *store.Tx) error {
		if err := tx.Postpone(t.Claim.Run, since, retryAt); err != nil {
			return err
		}
		if err := note(tx, t.Session, t.Claim.Run, failure, retryAt); errors.Is(err, errTooCostly) {
			return cause
		} else if err != nil {
			return err
		}
		if t.OutageSince.IsZero() {
			tx.AfterCommit(func() { t.Emit(turn.Event{Kind: turn.EventNotice, Text: notice(failure)}) })
		}
		if t.Delegation.Depth == 0 {
			return nil
		}
		// The turn that a subagent works for is held up too, but has tried nothing itself.
		return note(tx, t.Delegation.Home, t.Delegation.Root, &llm.Error{Kind: llm.Unavailable, Model: failure.Model}, retryAt)
	})
	return cmp.Or(err, turn.ErrWaiting)
}

var errTooCostly = errors.New("too many tries may have been charged for")

// note records that a run is delayed, if it is the one that its session waits for, and tells that session.
func note(tx *store.Tx, key turn.SessionKey, run turn.RunID, failure *llm.Error, retryAt time.Time) error {
	open, err := tx.OpenWork(key)
	if err != nil || len(open) == 0 || open[0].Claim.Run != run || open[0].Status != turn.Waiting {
		return err
	}
	delay := &open[0].Delay
	if isCostly(failure) {
		delay.CostlyTries++
		if delay.CostlyTries > maxCostlyTries {
			return errTooCostly
		}
	}
	delay.Until, delay.Provider, delay.Notice = retryAt.Add(pause), failure.Model.Provider, notice(failure)
	return tell(tx, open)
}

func isCostly(failure *llm.Error) bool { return failure.Midway || failure.Kind == llm.Timeout }

// soonestBack returns the failure, among those of the models that were tried, that is the
// first to pass by itself, or nil if none does.
func soonestBack(err error) (soonest *llm.Error) {
	for _, failure := range llm.Causes(err) {
		if failure.Transient() && (soonest == nil || failure.RetryAfter < soonest.RetryAfter) {
			soonest = failure
		}
	}
	return soonest
}

func notice(failure *llm.Error) string {
	state := "is down or cannot be reached"
	if failure.Kind == llm.RateLimit {
		state = "is limiting requests"
	}
	return strings.TrimSpace(fmt.Sprintf("The provider %s %s, so this will take longer. I keep trying for up to %d hours, and /stop ends the wait. %s",
		failure.Model.Provider, state, hours, failure.Advice))
}
