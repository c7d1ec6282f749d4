package turn

import (
	"errors"
)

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

// ErrNoModel ends a turn that needs a model before one is set.
const ErrNoModel = Notice("No model is set. Run `chela onboard`, or set agents.defaults.model in chela.json.")
