package activity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/feature"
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
	// List is a page of messages, with the replies that have not arrived.
	List struct {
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
		// CanRetry says that [RetryMethod] takes it.
		CanRetry bool `json:"canRetry,omitzero"`
	}
	// Undelivered is a reply that waits for its chat, or that was refused.
	Undelivered struct {
		ID      int64      `json:"id"`
		Run     turn.RunID `json:"runId"`
		To      string     `json:"to"`
		Text    string     `json:"text"`
		Error   string     `json:"error,omitzero"`
		Failed  bool       `json:"failed"`
		Retry   bool       `json:"canRetry"`
		Time    time.Time  `json:"time"`
		NextTry time.Time  `json:"nextTryAt,omitzero"`
	}
	// TraceQuery names a run by its id or the start of that. Empty means the newest.
	TraceQuery struct {
		Run turn.RunID `json:"runId,omitzero"`
	}
	// A Trace is a message's whole path.
	Trace struct {
		RunSummary
		// Unprompted says that the message was a job's or news from background work, and not a person's.
		Unprompted bool   `json:"unprompted,omitzero"`
		Steps      []Step `json:"steps"`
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
	ListMethod = rpc.Method[store.PassageFilter, List]{
		Name: "activity.list", Scope: rpc.Read, Summary: "List accepted messages, newest first, and the replies that have not arrived",
	}
	TraceMethod   = rpc.Method[TraceQuery, Trace]{Name: "activity.trace", Scope: rpc.Read, Summary: "Return a message's timeline; the newest one's by default"}
	DeliveryRetry = rpc.Method[DeliveryRef, rpc.Done]{Name: "delivery.retry", Summary: "Send a reply again that its chat refused"}
)

// A Tracer reads timelines out of what turns store anyway.
type Tracer struct {
	DB     *store.DB
	Price  func(context.Context, llm.Message) store.Spend
	Redact func(string) string
	// Standing returns the role that a sender has now, and Publish accepts a request.
	Standing func(store.Reader, turn.Authority) (turn.Role, error)
	Publish  func(context.Context, *turn.Request) error
}

// Feature returns the methods that read timelines and the audit log.
func (t Tracer) Feature() feature.Feature { return feature.Feature{Methods: t.serve} }

func (t Tracer) serve(table rpc.Table) {
	serveAudit(table, t.DB)
	ListMethod.Serve(table, t.list)
	TraceMethod.Serve(table, t.trace)
	RetryMethod.Serve(table, t.retry)
	ShownMethod.Serve(table, feature.InTx(t.DB, markShown))
	DeliveryRetry.Serve(table, feature.InTx(t.DB, func(tx *store.Tx, caller rpc.Caller, p DeliveryRef) (rpc.Done, error) {
		u, err := tx.RetryDelivery(p.ID)
		if errors.Is(err, store.ErrNotFound) {
			return rpc.Done{}, turn.Notice(fmt.Sprintf("No refused reply has the id %d. It may have been sent again already; see `chela trace`.", p.ID))
		} else if err != nil {
			return rpc.Done{}, err
		}
		return rpc.Done{OK: true}, tx.Audit(store.AuditRecord{Kind: "delivery.retried", Who: caller.User(), What: t.undelivered(u).To})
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
		Failed: failed, Retry: failed && u.Reply.File == nil, Time: cmp.Or(u.Failed, u.Queued), NextTry: u.RetryAt,
	}
}

func (t Tracer) summary(p store.Passage, opening llm.Message) RunSummary {
	if opening.Role != llm.User {
		opening = llm.Message{}
	}
	_, canRetry := again(p, opening)
	return RunSummary{
		CanRetry: canRetry,
		Seq:      p.Seq, Run: p.Run, Session: p.Session, Status: p.Status, Usage: p.Usage, Accepted: p.Accepted, Ended: p.Ended,
		Message: t.cut(cmp.Or(p.Request.Text, transcript.Words(opening)), excerptBytes), Reply: t.cut(p.Text, excerptBytes),
	}
}

func (t Tracer) list(_ context.Context, _ rpc.Caller, f store.PassageFilter) (list List, err error) {
	f.Limit = rpc.PageSize(f.Limit, 50)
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
