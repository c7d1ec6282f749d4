package turn

import "slices"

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
	// Page is set in a notice that asks for a secret. It is the path of the page that takes it.
	Page string `json:"page,omitzero"`
	// Detail comes with the events of a tool if the request is from a terminal.
	Detail *ToolDetail `json:"detail,omitzero"`
}

// A ToolDetail is what a terminal shows of a call.
type ToolDetail struct {
	// Subject is the call's arguments in words, such as a command or a path.
	Subject string `json:"subject,omitzero"`
	// Lines counts those of the result, and Tail has the last few.
	Lines int      `json:"lines,omitzero"`
	Tail  []string `json:"tail,omitempty"`
	// Diff is the first of DiffLines lines: for each file "=" and its path, then unified hunks.
	Diff      []string `json:"diff,omitempty"`
	DiffLines int      `json:"diffLines,omitzero"`
	Added     int      `json:"added,omitzero"`
	Removed   int      `json:"removed,omitzero"`
}

// Rewritten returns a copy whose texts have passed f. That of nil is nil.
func (d *ToolDetail) Rewritten(f func(string) string) *ToolDetail {
	if d == nil {
		return nil
	}
	c := *d
	c.Subject, c.Tail, c.Diff = f(d.Subject), nil, nil
	for _, line := range d.Tail {
		c.Tail = append(c.Tail, f(line))
	}
	for _, line := range d.Diff {
		c.Diff = append(c.Diff, line[:1]+f(line[1:]))
	}
	return &c
}

// Size returns the bytes of its texts. That of nil is zero.
func (d *ToolDetail) Size() int {
	if d == nil {
		return 0
	}
	size := len(d.Subject)
	for _, line := range slices.Concat(d.Tail, d.Diff) {
		size += len(line)
	}
	return size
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
	// EventFile carries the path of a file that goes with the reply to a terminal.
	EventFile EventKind = "file"
)

// Emit tells whoever watches the run. It never blocks.
func (t *Turn) Emit(e Event) {
	if t.emit != nil {
		t.emit(e)
	}
}

// Intercept has the turn's events pass f, which may change or drop them, before they reach
// what was added earlier. It is for middleware, and must precede the turn's work.
func (t *Turn) Intercept(f func(e Event, next func(Event))) {
	next := t.emit
	if next == nil {
		next = func(Event) {}
	}
	t.emit = func(e Event) { f(e, next) }
}

// Watch is [Turn.Intercept] for one who only looks. f must not block.
func (t *Turn) Watch(f func(Event)) {
	t.Intercept(func(e Event, next func(Event)) {
		next(e)
		f(e)
	})
}

// HoldReply stops the model's words from being streamed, for whoever may yet change or
// cancel them.
func (t *Turn) HoldReply() {
	t.Intercept(func(e Event, next func(Event)) {
		if e.Kind != EventText && e.Kind != EventThought {
			next(e)
		}
	})
}
