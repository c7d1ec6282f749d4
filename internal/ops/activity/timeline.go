package activity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (t Tracer) trace(ctx context.Context, _ rpc.Caller, q TraceQuery) (trace Trace, err error) {
	found, err := t.DB.Passages(store.PassageFilter{Run: q.Run, Limit: 2})
	switch {
	case err != nil:
		return trace, err
	case len(found) == 0:
		return trace, turn.Notice("There is no such message. Timelines are kept for 30 days; `chela trace --list` shows the newest.")
	case len(found) > 1 && q.Run != "":
		return trace, turn.Notice(fmt.Sprintf("More than one run starts with %q. Give more of its id.", q.Run))
	}
	p := found[0]
	entries, err := t.DB.RunEntries(p.Conversation, p.Run)
	approvals, approvalsErr := t.DB.RunApprovals(p.Conversation, p.Run)
	replies, repliesErr := t.DB.Undelivered(p.Run, shownDeliveries)
	if err = errors.Join(err, approvalsErr, repliesErr); err != nil {
		return trace, err
	}
	var opening llm.Message
	if len(entries) > 0 {
		opening = entries[0].Message
	}
	_, noJob := t.DB.JobRun(p.Run)
	trace.RunSummary, trace.Unprompted = t.summary(p, opening), opening.Relayed || noJob == nil
	trace.Steps = []Step{{Kind: "accepted", Time: p.Accepted, Title: "Accepted", Detail: trace.Message}}
	if !p.Started.IsZero() {
		trace.Steps = append(trace.Steps, Step{Kind: "queued", Time: p.Started, Title: "Left the queue", Millis: p.Started.Sub(p.Accepted).Milliseconds()})
	} else if p.Status == turn.Queued {
		trace.Steps = append(trace.Steps, Step{Kind: "queued", Time: p.Accepted, Title: "Waits in the queue"})
	}
	trace.Steps = slices.Concat(trace.Steps, t.work(ctx, cmp.Or(p.Started, p.Accepted), entries, approvals), t.ending(p, replies))
	return trace, nil
}

// work returns a turn's model calls, approvals and tools. A model call lasts from the
// entry before it, so its time includes retries and restarts.
func (t Tracer) work(ctx context.Context, since time.Time, entries []store.Entry, approvals []store.Approval) (steps []Step) {
	args := map[string]string{}
	for i, e := range entries {
		switch m := e.Message; {
		case m.Role == llm.Assistant && m.Author.Model != "":
			steps = append(steps, Step{
				Kind: "model", Time: e.Time, Title: m.Author.Provider + "/" + m.Author.Model, Millis: e.Time.Sub(since).Milliseconds(),
				Detail: t.cut(m.Text, stepBytes), Spend: t.Price(ctx, m),
			})
		case m.ToolName != "":
			steps = append(steps, Step{
				Kind: "tool", Time: e.Time, Title: m.ToolName, Millis: m.Millis, Failed: m.Failed, Input: t.cut(args[m.CallID], stepBytes), Detail: t.cut(m.Text, stepBytes),
			})
		case m.Role == llm.User && i > 0:
			steps = append(steps, Step{Kind: "message", Time: e.Time, Title: "A message joined the turn", Detail: t.cut(transcript.Words(m), stepBytes)})
		}
		for _, call := range e.Message.Calls {
			args[call.ID] = call.Args
		}
		for _, a := range approvals {
			if a.Call.Entry == e.ID {
				question, reason := a.ForOwners()
				steps = append(steps, Step{
					Kind: "approval", Time: e.Time, Title: "Approval for " + a.Tool + ": " + cmp.Or(string(a.Verdict), "waiting"), Failed: a.Verdict == store.Denied,
					Detail: t.cut(strings.TrimSpace(question+"\n"+reason), stepBytes),
				})
			}
		}
		// The opening message may be stored with the first reply, so its time is not used.
		if i > 0 || e.Message.Role != llm.User {
			since = e.Time
		}
	}
	return steps
}

func (t Tracer) ending(p store.Passage, replies []store.Undelivered) (steps []Step) {
	if !p.Ended.IsZero() {
		end := Step{Kind: "ended", Time: p.Ended, Title: "Answered", Millis: p.Ended.Sub(p.Accepted).Milliseconds()}
		switch {
		case p.Status == turn.Failed:
			end.Title, end.Failed, end.Detail = "Failed", true, t.cut(p.Text, stepBytes)
		case p.Status == turn.Stopped:
			end.Title = "Stopped"
		case turn.Spoken(p.Text) == "":
			end.Title = "Ended with nothing to say"
		case p.Started.IsZero():
			end.Title, end.Detail = "Answered without a turn of its own", t.cut(p.Text, stepBytes)
		}
		steps = append(steps, end)
	}
	if !p.Delivered.IsZero() {
		steps = append(steps, Step{Kind: "delivery", Time: p.Delivered, Title: "Delivered to " + p.DeliveredTo})
	}
	for _, reply := range slices.Backward(replies) {
		u := t.undelivered(reply)
		step := Step{Kind: "delivery", Time: u.Time, Title: "Waits to be delivered to " + u.To}
		if !u.NextTry.IsZero() {
			step.Detail = fmt.Sprintf("%s\nThe next try is in %s.", u.Error, max(time.Until(u.NextTry), 0).Round(time.Second))
		}
		if u.Failed {
			step.Title, step.Failed, step.Detail = "Refused by "+u.To, true, u.Error
		}
		if u.Retry {
			step.Retry = u.ID
		}
		steps = append(steps, step)
	}
	return steps
}
