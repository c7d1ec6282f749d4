package turn

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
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
	// Screens check and may rewrite a message that joins the turn while it runs.
	Screens []func(*Request) error
	// Filter returns why the turn may not see or call a tool, or nil if it may. A turn
	// without one has no tools.
	Filter func(tool string) error
	// Scriptable reports whether a script may call a tool. It is nil without an interpreter.
	Scriptable func(tool string) bool
	// Guards may refuse a call for its arguments.
	Guards []func(tool string, args codec.Raw) error
	// Reviews see each call before the owner would, and may change or refuse it.
	Reviews []Review
	// Compacting, if set, is told before and after history is summarized.
	Compacting func(done bool)
	// AroundModel and AroundTool surround each of the turn's calls, the first outermost.
	AroundModel []func(llm.Model) llm.Model
	AroundTool  []func(ctx context.Context, tool string, args codec.Raw, run func(context.Context) (string, error)) (string, error)
	// Untrusted says that the conversation has read text from outside, such as a web
	// page. A tool that brings any in sets it, and the gate makes that last.
	Untrusted atomic.Bool
	// Claimed is when this attempt began. Files that another turn has looked at since then
	// are not looked at again for the prompt, unless it is zero. It is kept for the turns a
	// second of docs/benchmarks.md.
	Claimed time.Time
	// Acted says that a tool has run since the turn began or last resumed.
	Acted atomic.Bool
	// Emit tells whoever watches the run. It never blocks.
	Emit func(Event)
}

// A Review judges a call. Its error is why the call does not run.
type Review func(context.Context, *Turn, ReviewedCall) (Verdict, error)

// A ReviewedCall has valid arguments. Its key is the same in every attempt.
type ReviewedCall struct {
	Tool string
	Args codec.Raw
	Key  fmt.Stringer
}

// A Verdict lets a call go on.
type Verdict struct {
	// Args, if set, replace the call's.
	Args codec.Raw
	// Approval, if set, completes a "May I …" that the owner must allow first.
	Approval string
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

// AnswerWith notes which model the turn starts with, for policy and tools to go by.
func (t *Turn) AnswerWith(model llm.Info) {
	t.Answerer, t.Window, t.Guided = model.Author, model.Window, model.Guided
}
