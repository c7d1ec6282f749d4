package agent

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// outagePause is the longest time between two tries, unless the service asks for more.
	outagePause = 20 * time.Second
	// outageHours is how long a turn waits for its model's service.
	outageHours = 6
)

// waitOutOutage suspends a turn that has failed because its model's service is down or
// overloaded, and then returns [turn.ErrWaiting]. Otherwise it returns the turn's error.
func (r *run) waitOutOutage(cause error) error {
	t, failure := r.turn, soonestBack(cause)
	if failure == nil || t.Awaited {
		return cause
	}
	now := time.Now()
	since := t.OutageSince
	if since.IsZero() || since.After(now) { // The clock may have been set back.
		since = now
	}
	// Turns that failed together do not all try again together.
	retryAt := now.Add(max(failure.RetryAfter, outagePause-rand.N(outagePause/4)))
	if retryAt.Sub(since) > outageHours*time.Hour {
		if t.OutageSince.IsZero() {
			return cause
		}
		return errors.Join(turn.Notice(fmt.Sprintf("I have given up waiting for the model, which I do for up to %d hours. %s", outageHours, turn.Explain(cause))), cause)
	}
	err := r.DB.Advance(t.Claim, func(tx *store.Tx) error {
		if err := tx.Postpone(t.Claim.Run, since, retryAt); err != nil || !t.OutageSince.IsZero() {
			return err
		}
		notice := delayNotice(failure)
		tx.AfterCommit(func() { t.Emit(turn.Event{Kind: turn.EventNotice, Text: notice}) })
		if t.Origin != turn.FromUser || !t.Delivers() {
			return nil
		}
		return tx.QueueDelivery("", t.Address, chat.Reply{Text: notice})
	})
	return cmp.Or(err, turn.ErrWaiting)
}

// soonestBack returns the failure, among those of the models that were tried, that is the
// first to pass by itself, or nil if none does. A timeout does not count: a request that is
// too slow stays so, and each try may be paid for.
func soonestBack(err error) (soonest *llm.Error) {
	for _, failure := range llm.Causes(err) {
		passes := failure.Kind == llm.Unavailable || failure.Kind == llm.RateLimit
		if passes && (soonest == nil || failure.RetryAfter < soonest.RetryAfter) {
			soonest = failure
		}
	}
	return soonest
}

func delayNotice(failure *llm.Error) string {
	state := "is down or cannot be reached"
	if failure.Kind == llm.RateLimit {
		state = "is limiting requests"
	}
	return strings.TrimSpace(fmt.Sprintf("The provider %s %s, so this will take longer. I keep trying for up to %d hours, and /stop ends the wait. %s",
		failure.Model.Provider, state, outageHours, failure.Advice))
}
