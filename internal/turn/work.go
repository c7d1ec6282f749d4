package turn

import (
	"github.com/chela-agent/chela/internal/llm"
)

// Work is what a request can ask for in place of the model's answer. It needs a turn
// because it must not overlap with others in its session.
type Work interface{ isWork() }

type (
	// Compact summarizes older history. The request's text says what to dwell on.
	Compact struct{}
	// ShowContext reports what fills the model's window.
	ShowContext struct{}
	// Note adds messages to history.
	Note struct{ Messages []llm.Message }
	// Invoke makes one tool call without a model. Its result is the reply.
	Invoke struct{ Call llm.Call }
	// Command runs a slash command that cannot be part of a transaction. The request's
	// text holds its arguments.
	Command struct{ Name string }
)

func (Compact) isWork()     {}
func (ShowContext) isWork() {}
func (Note) isWork()        {}
func (Invoke) isWork()      {}
func (Command) isWork()     {}

// Is reports whether a request asks for one kind of work.
func Is[W Work](r *Request) bool {
	_, is := r.Work.(W)
	return is
}
