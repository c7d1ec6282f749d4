package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
)

const (
	warnAtRepeats = 3
	stopAtRepeats = 5
	// These are low, because a small model that has lost its way does not find it again, and
	// each step takes it many seconds.
	maxGuidedFailures, maxGuidedSteps = 3, 10
	repeatWarning                     = "\n\n[You have made this same call several times with the same result. Do something else, or answer.]"
	// notRepeated answers the rest of a reply in which a call has reached the limit.
	notRepeated = "Not run: an earlier call of this reply was repeated too often."
)

// A step is a call with what came of it.
type step struct {
	name, args, result string
	failed             bool
}

func newStep(call llm.Call, result llm.Message) step {
	return step{call.Name, call.Args, strings.TrimSuffix(result.Text, repeatWarning), result.Failed}
}

// steps returns the turn's finished calls, and how many replies asked for them.
func (r *run) steps() (steps []step, rounds int) {
	var open []llm.Call
	for _, entry := range r.journal() {
		if m := entry.Message; len(m.Calls) > 0 {
			open, rounds = m.Calls, rounds+1
		} else if m.Role == llm.Tool && len(open) > 0 {
			if m.Text != notRepeated {
				steps = append(steps, newStep(open[0], m))
			}
			open = open[1:]
		}
	}
	return steps, rounds
}

// repeats counts how often s has come about since its call last gave another result.
// Reading a file between real edits, or rerunning a test after a fix, is progress
// even if the result is the same; so any step not seen before ends the count too.
func repeats(earlier []step, s step) int {
	count := 1
	seen := map[step]bool{}
	for _, other := range earlier {
		switch {
		case other == s:
			count++
		case !seen[other]:
			count = 1
		}
		seen[other] = true
	}
	return count
}

func (r *run) warnOfRepeats(calls []llm.Call, results []llm.Message) {
	steps, _ := r.steps()
	for i, call := range calls {
		s := newStep(call, results[i])
		if repeats(steps, s) >= warnAtRepeats {
			results[i].Text += repeatWarning
		}
		steps = append(steps, s)
	}
}

// failedInARow counts the failures that steps end with.
func failedInARow(steps []step) (count int) {
	for count < len(steps) && steps[len(steps)-1-count].failed {
		count++
	}
	return count
}

// repeatedTooOften says which call the steps end by repeating too often, or returns "".
func repeatedTooOften(steps []step) string {
	if len(steps) == 0 {
		return ""
	}
	last := steps[len(steps)-1]
	if count := repeats(steps[:len(steps)-1], last); count >= stopAtRepeats {
		return fmt.Sprintf("the same %s call gave the same result %d times", last.name, count)
	}
	return ""
}

// limitReached says why the turn may call no more tools, or returns "".
func (r *run) limitReached() string {
	steps, rounds := r.steps()
	if reason := repeatedTooOften(steps); reason != "" {
		return reason
	}
	if r.turn.Guided && failedInARow(steps) >= maxGuidedFailures {
		return fmt.Sprintf("my last %d steps failed", maxGuidedFailures)
	}
	limit := r.MaxSteps
	if limit == 0 && r.turn.Guided {
		limit = maxGuidedSteps
	} else if limit == 0 { // 32 steps in a window of 32k tokens, rising to 160 in one of 200k
		limit = min(max(32+(r.model.Info().Window-32_000)*128/168_000, 32), 160)
	}
	if rounds >= limit {
		return fmt.Sprintf("this turn reached its limit of %d steps", limit)
	}
	return ""
}

// wrapUp ends a turn at a limit with an account of what was done and what remains.
// If the model cannot give one, the journal does.
func (r *run) wrapUp(ctx context.Context, reason string) (llm.Message, error) {
	notice := "I stopped because " + reason + ".\n\n"
	r.relay(llm.Delta{Text: notice})
	reply, err := r.askWithin(ctx, func(req *llm.Request) {
		req.TextOnly = true
		req.Messages[len(req.Messages)-1].Text += "\n\n[No more tools: " + reason + ". Tell the user what is done and what remains.]"
	})
	if ctx.Err() != nil {
		return reply, context.Cause(ctx)
	}
	if err != nil || len(reply.Calls) > 0 {
		reply = llm.Message{Role: llm.Assistant, Text: r.account(), Usage: reply.Usage, Stop: llm.StopEnd}
	}
	reply.Text = notice + reply.Text
	return reply, nil
}

func (r *run) account() string {
	steps, _ := r.steps()
	return listSteps(steps) + "\nThe rest of your request remains. Tell me how to go on."
}

func listSteps(steps []step) string {
	const shown = 10
	var text strings.Builder
	fmt.Fprintf(&text, "I made %d tool calls, ending with:\n", len(steps))
	for _, s := range steps[max(0, len(steps)-shown):] {
		fmt.Fprintf(&text, "- %s %s", s.name, textfile.Excerpt(s.args, 80))
		if s.failed {
			text.WriteString(" (failed)")
		}
		text.WriteByte('\n')
	}
	return text.String()
}
