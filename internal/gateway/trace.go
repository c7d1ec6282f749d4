package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	excerptBytes    = 200
	stepBytes       = 2000
	shownDeliveries = 100
)

// The parameters and results of the activity methods.
type (
	// ActivityList is a page of messages, with the replies that have not arrived.
	ActivityList struct {
		Runs        []RunSummary  `json:"runs"`
		Undelivered []Undelivered `json:"undelivered"`
	}
	// A RunSummary is a message and how it ended.
	RunSummary struct {
		Seq     int64           `json:"seq"`
		Run     turn.RunID      `json:"runId"`
		Session turn.SessionKey `json:"session"`
		Status  turn.Status     `json:"status"`
		// Message is empty for a command, and for a message that another's turn answered.
		Message  string    `json:"message"`
		Reply    string    `json:"reply"`
		Usage    llm.Usage `json:"usage"`
		Accepted time.Time `json:"acceptedAt"`
		Ended    time.Time `json:"endedAt,omitzero"`
	}
	// Undelivered is a reply that waits for its chat, or that was refused.
	Undelivered struct {
		ID     int64      `json:"id"`
		Run    turn.RunID `json:"runId"`
		To     string     `json:"to"`
		Text   string     `json:"text"`
		Error  string     `json:"error,omitzero"`
		Failed bool       `json:"failed"`
		Retry  bool       `json:"canRetry"`
		Time   time.Time  `json:"time"`
	}
	// TraceQuery names a run by its id or the start of that. Empty means the newest.
	TraceQuery struct {
		Run turn.RunID `json:"runId,omitzero"`
	}
	// A Trace is a message's whole path.
	Trace struct {
		RunSummary
		Steps []Step `json:"steps"`
	}
	// A Step is one station of a [Trace].
	Step struct {
		// Kind is accepted, queued, message, model, approval, tool, ended or delivery.
		Kind   string    `json:"kind"`
		Time   time.Time `json:"time"`
		Title  string    `json:"title"`
		Millis int64     `json:"millis,omitzero"`
		Input  string    `json:"input,omitzero"`
		Detail string    `json:"detail,omitzero"`
		Failed bool      `json:"failed,omitzero"`
		// Spend is at today's prices.
		Spend store.Spend `json:"spend,omitzero"`
		// Retry is the id for [DeliveryRetry].
		Retry int64 `json:"retry,omitzero"`
	}
	// DeliveryRef names a reply in the outbox.
	DeliveryRef struct {
		ID int64 `json:"id"`
	}
)

// The activity methods.
var (
	ActivityRuns = rpc.Method[store.PassageFilter, ActivityList]{
		Name: "activity.list", Scope: rpc.Read, Summary: "List accepted messages, newest first, and the replies that have not arrived",
	}
	ActivityTrace = rpc.Method[TraceQuery, Trace]{Name: "activity.trace", Scope: rpc.Read, Summary: "Return a message's timeline; the newest one's by default"}
	DeliveryRetry = rpc.Method[DeliveryRef, Done]{Name: "delivery.retry", Summary: "Send a reply again that its chat refused"}
)

// A Tracer reads timelines out of what turns store anyway.
type Tracer struct {
	DB     *store.DB
	Price  func(context.Context, llm.Message) store.Spend
	Redact func(string) string
}

// Serve adds the activity methods.
func (t Tracer) Serve(table rpc.Table) {
	ActivityRuns.Serve(table, t.list)
	ActivityTrace.Serve(table, t.trace)
	DeliveryRetry.Serve(table, inTx(t.DB, func(tx *store.Tx, caller rpc.Caller, p DeliveryRef) (Done, error) {
		u, err := tx.RetryDelivery(p.ID)
		if errors.Is(err, store.ErrNotFound) {
			return Done{}, turn.Notice(fmt.Sprintf("No refused reply has the id %d. It may have been sent again already; see `chela trace`.", p.ID))
		} else if err != nil {
			return Done{}, err
		}
		return Done{true}, tx.Audit(store.AuditRecord{Kind: "delivery.retried", Who: caller.User(), What: t.undelivered(u).To})
	}))
}

func (t Tracer) cut(text string, limit int) string {
	text = t.Redact(text)
	if len(text) > limit {
		return textfile.Head(text, limit) + "…"
	}
	return text
}

func (t Tracer) undelivered(u store.Undelivered) Undelivered {
	failed, text := !u.Failed.IsZero(), u.Reply.Text
	if u.Reply.File != nil {
		text = u.Reply.File.Name
	}
	return Undelivered{
		ID: u.ID, Run: u.Run, To: u.To.Channel + ":" + u.To.Chat, Text: t.cut(text, excerptBytes), Error: t.cut(u.Error, stepBytes),
		Failed: failed, Retry: failed && u.Reply.File == nil, Time: cmp.Or(u.Failed, u.Queued),
	}
}

func (t Tracer) summary(p store.Passage, opening llm.Message) RunSummary {
	if opening.Role != llm.User {
		opening = llm.Message{}
	}
	return RunSummary{
		Seq: p.Seq, Run: p.Run, Session: p.Session, Status: p.Status, Usage: p.Usage, Accepted: p.Accepted, Ended: p.Ended,
		Message: t.cut(cmp.Or(p.Request.Text, words(opening)), excerptBytes), Reply: t.cut(p.Text, excerptBytes),
	}
}

func (t Tracer) list(_ context.Context, _ rpc.Caller, f store.PassageFilter) (list ActivityList, err error) {
	f.Limit = pageSize(f.Limit, 50)
	passages, err := t.DB.Passages(f)
	if err != nil {
		return list, err
	}
	runs, openings := map[turn.ConversationID][]turn.RunID{}, map[turn.RunID]llm.Message{}
	for _, p := range passages {
		runs[p.Conversation] = append(runs[p.Conversation], p.Run)
	}
	for conversation, ids := range runs {
		entries, err := t.DB.OpeningEntries(conversation, ids)
		if err != nil {
			return list, err
		}
		for _, e := range entries {
			openings[e.Run] = e.Message
		}
	}
	for _, p := range passages {
		list.Runs = append(list.Runs, t.summary(p, openings[p.Run]))
	}
	replies, err := t.DB.Undelivered("", shownDeliveries)
	for _, u := range replies {
		list.Undelivered = append(list.Undelivered, t.undelivered(u))
	}
	return list, err
}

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
	trace.RunSummary = t.summary(p, opening)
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
			steps = append(steps, Step{Kind: "message", Time: e.Time, Title: "A message joined the turn", Detail: t.cut(words(m), stepBytes)})
		}
		for _, call := range e.Message.Calls {
			args[call.ID] = call.Args
		}
		for _, a := range approvals {
			if a.Call.Entry == e.ID {
				steps = append(steps, Step{
					Kind: "approval", Time: e.Time, Title: "Approval for " + a.Tool + ": " + cmp.Or(string(a.Verdict), "waiting"), Failed: a.Verdict == store.Denied,
					Detail: t.cut(strings.TrimSpace(a.Actions()+"\n"+a.Reason), stepBytes),
				})
			}
		}
		if i > 0 || e.Message.Role != llm.User { // the opening message may be stored with the first reply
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
