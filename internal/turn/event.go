package turn

// An Event is a glimpse of a run in progress. Events are not stored, and a
// watcher that falls far behind misses some; the [Result] is the truth.
type Event struct {
	Kind EventKind `json:"kind"`
	Text string    `json:"text,omitzero"`
	// Tool is the name of the tool that starts or ends.
	Tool string `json:"tool,omitzero"`
	// Call is the id of that call, and Args its arguments as it starts.
	Call   string `json:"-"`
	Args   string `json:"-"`
	Failed bool   `json:"failed,omitzero"`
	// Approval is the id of the approval that is asked for.
	Approval string `json:"approval,omitzero"`
}

// An EventKind says what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	// EventText carries the next piece of the model's message.
	EventText EventKind = "text"
	// EventThought carries the next piece of the model's reasoning.
	EventThought EventKind = "thought"
	// EventRestart voids the text of the message in progress.
	EventRestart EventKind = "restart"
	// EventToolStart carries the call's arguments, shortened.
	EventToolStart EventKind = "tool_start"
	// EventToolEnd carries the call's result, shortened.
	EventToolEnd EventKind = "tool_end"
	// EventApproval carries the question that the turn now waits on.
	EventApproval EventKind = "approval"
	// EventNotice carries a remark of Chela's own, such as a budget warning.
	EventNotice EventKind = "notice"
)
