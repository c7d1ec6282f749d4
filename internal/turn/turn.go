package turn

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/llm"
)

// A Turn is a request that is being answered. After a restart the same request
// makes a new Turn, which picks up from the journal.
type Turn struct {
	Request
	Claim Claim
	// Dir is the folder in which the turn's tools work.
	Dir string
	// Answerer is the model that was chosen for the turn.
	Answerer llm.Author
	// Window is the size of its context, in tokens.
	Window int
	// Guided is the [llm.Info.Guided] of that model.
	Guided bool
	// Policy returns why the turn may not see or call a tool, or nil if it may. Only the
	// middleware sets it, and a turn without one has no tools.
	Policy func(tool string) error
	// Outside is the outside text that the conversation has read, such as a web page. A tool
	// that brings any in adds it, and it is committed with that tool's result.
	Outside Outside
	// Claimed is when this attempt began. Files that another turn has looked at since then
	// are not looked at again for the prompt, unless it is zero. It is kept for the turns a
	// second of docs/benchmarks.md.
	Claimed time.Time
	// OutageSince is when an earlier attempt first found the model's service down, or zero.
	OutageSince time.Time
	// Acted says that a tool has run since the turn began or last resumed.
	Acted atomic.Bool

	emit func(Event)
}

// MayUse reports whether policy lets the turn see and call a tool.
func (t *Turn) MayUse(tool string) bool { return t.Policy != nil && t.Policy(tool) == nil }

// Resumed reports whether an earlier attempt at the turn has waited or was cut short.
func (t *Turn) Resumed() bool { return t.Claim.Fence > 1 }

// AnswerWith notes which model the turn starts with, for policy and tools to go by.
func (t *Turn) AnswerWith(model llm.Info) {
	t.Answerer, t.Window, t.Guided = model.Author, model.Window, model.Guided
}

// ResultBytes lowers a limit on one tool result to what suits the model's window:
// about a fifth of it.
func (t *Turn) ResultBytes(limit int) int {
	if t.Window == 0 {
		return limit
	}
	return min(limit, max(t.Window*3/4, 1000))
}

// A Claim is the right to write a turn's journal.
type Claim struct {
	Run          RunID
	Conversation ConversationID
	// Fence rises with every claim on the run. A write with an older one fails.
	Fence int64
}

// A ConversationID names the history of a session between two resets.
type ConversationID int64

// A Handler answers a turn. An error that is an [Explainer] reaches the sender in
// its own words; any other stays in the log.
type Handler func(context.Context, *Turn) (Outcome, error)

// A Middleware wraps a handler. It runs again each time that a turn resumes.
type Middleware func(next Handler) Handler

// A Screen checks, and may rewrite, a message that is to join a running turn. A message
// that it refuses gets a turn of its own.
type Screen func(ctx context.Context, t *Turn, joining *Request) error
