package turn

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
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
	// Blank says that the conversation had no history when the turn was claimed.
	Blank bool
	// Claimed is when this attempt began. What another turn has seen on disk since then is
	// new enough for its prompt. If it is zero, nothing is.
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

// An Outcome is how a turn ends. It is committed in one transaction.
type Outcome struct {
	// Text is for the sender. If it is empty, nothing is delivered.
	Text string
	// Files follow the text to the chat.
	Files []chat.File
	// History closes the conversation's record of the turn, also after an error.
	History []llm.Message
	Usage   llm.Usage
}

// A Status is where a run stands.
type Status string

// The states of a run.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Waiting Status = "waiting"
	Done    Status = "ok"
	Failed  Status = "error"
	Stopped Status = "stopped"
)

// Final reports whether the run is over.
func (s Status) Final() bool { return s == Done || s == Failed || s == Stopped }

// A Result is what a run came to.
type Result struct {
	Run     RunID      `json:"run_id"`
	Session SessionKey `json:"session_id"`
	Status  Status     `json:"status"`
	Text    string     `json:"text"`
	Usage   llm.Usage  `json:"usage"`
}

// The reasons for a turn to leave its lane without an answer.
var (
	// ErrStopped is the cause of a context that the user's /stop cancelled.
	ErrStopped = errors.New("stopped by the user")
	// ErrWaiting says that the turn has been suspended, and runs again when what it
	// waits for has happened. Meanwhile it holds its session but no slot.
	ErrWaiting = errors.New("the turn is waiting")
	// ErrShutdown is the cause of a context that a shutdown cancelled. The turn
	// resumes at the next start.
	ErrShutdown = errors.New("the gateway is shutting down")
)

// An Explainer is an error that can state its cause and fix in a chat.
type Explainer interface {
	error
	Explain() string
}

// A Notice is an error whose whole text is fit for the sender.
type Notice string

func (n Notice) Error() string { return string(n) }

// Explain implements [Explainer].
func (n Notice) Explain() string { return string(n) }

// Explain returns what the sender may be told about err.
func Explain(err error) string {
	if e, ok := errors.AsType[Explainer](err); ok {
		return e.Explain()
	}
	return "Something went wrong on my side. The gateway's log has the details."
}

// AnswerWith notes which model the turn starts with, for policy and tools to go by.
func (t *Turn) AnswerWith(model llm.Info) {
	t.Answerer, t.Window, t.Guided = model.Author, model.Window, model.Guided
}
