package llm

import (
	"context"

	"github.com/chela-agent/chela/internal/base/codec"
)

// A Model answers requests. It is safe for concurrent use.
type Model interface {
	Info() Info
	// Generate returns the next assistant message and passes its pieces to stream
	// as they arrive, on the calling goroutine. It does not modify req. A reply
	// that was cut off in transit is an error, never a shorter message. Failures
	// of the service are an [*Error].
	Generate(ctx context.Context, req *Request, stream func(Delta)) (Message, error)
}

// Info describes a model.
type Info struct {
	Author
	// Window is the number of tokens that request and reply may hold together.
	Window int
	// MaxTokens is the longest reply.
	MaxTokens int
	// Local says that the model is served on this machine.
	Local bool
	// Subscription says that a plan pays for the calls, so that they cost no dollars.
	Subscription bool
	// Vision says that the model takes images. Others get a note in place of each.
	Vision bool
	// Reasoning says that the model takes a [Level].
	Reasoning bool
	// Guided says that the model cannot be relied on to call tools by itself, so its
	// server holds each reply to the form of a call.
	Guided bool
	// ReportsCost says that the service states each reply's [Message.Cost].
	ReportsCost bool
}

// Ref returns the model's name as config spells it.
func (a Author) Ref() string { return a.Provider + "/" + a.Model }

// A Request is everything that a model sees.
type Request struct {
	Tools    []ToolSpec
	System   string
	Messages []Message
	// TextOnly forbids tool calls but keeps the tools in the cached prefix.
	TextOnly bool
	// Session is the same for all requests that share a prefix.
	Session string
	// Think is how hard to reason. Zero leaves it to the model's settings.
	Think Level
	// Schema, if set, is the JSON Schema of the reply's text.
	Schema codec.Raw
	// MaxTokens, if set, limits the reply further than the model does.
	MaxTokens int
	// TryOnce asks each model and key once, with no pause, for a caller that waits by itself.
	TryOnce bool
}

// A ToolSpec tells a model about a tool.
type ToolSpec struct {
	Name        string
	Description string
	Schema      codec.Raw
	// Example is shown to a [Info.Guided] model, and may be zero.
	Example Example
	// Reaches names the further tools that this one calls. Each may as well be called by
	// its own name.
	Reaches []string
}

// An Example is something that a person might say, with the arguments of the call that
// answers it.
type Example struct{ Request, Args string }

// A Delta is a piece of a reply in progress.
type Delta struct {
	Text string
	// Thought is a piece of the reasoning before the reply.
	Thought string
	// Restart voids the earlier pieces: the call failed and is being made again.
	Restart bool
}
