// Package llm is the vocabulary between Chela and language models. It belongs to
// no vendor: each provider converts it at its own edge.
package llm

// A Role says who wrote a message.
type Role string

// The roles of a conversation. The system prompt is not a message.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// A Message is one step of a conversation. Its JSON form is a stored format.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitzero"`

	// Of a user or tool message.
	Images []Image `json:"images,omitempty"`

	// Relayed marks a user message that passes on what a model or its command wrote.
	Relayed bool `json:"relayed,omitzero"`
	// Own marks a user message whose text is all in a person's own words.
	Own bool `json:"own,omitzero"`

	// Of an assistant message.
	Thoughts []Thought  `json:"thoughts,omitempty"`
	Calls    []Call     `json:"calls,omitempty"`
	Author   Author     `json:"author,omitzero"`
	Usage    Usage      `json:"usage,omitzero"`
	Stop     StopReason `json:"stop,omitzero"`
	// Files are the paths of those that went with it. No model is sent them.
	Files []string `json:"files,omitempty"`
	// Cost is what the service said that it charged for the message, in dollars.
	Cost *float64 `json:"cost,omitzero"`
	// Phase is the author's label for Text, and Commentary is what it remarked before
	// a final answer. Like thoughts, both return only to their author.
	Phase      string `json:"phase,omitzero"`
	Commentary string `json:"commentary,omitzero"`

	// Of a tool message.
	CallID   string `json:"callId,omitzero"`
	ToolName string `json:"toolName,omitzero"`
	Failed   bool   `json:"failed,omitzero"`
	Millis   int64  `json:"millis,omitzero"`
}

// A Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is the JSON as the model wrote it, which may be malformed.
	Args string `json:"args"`
	// Cut says that the model's output ran out before Args was complete.
	Cut bool `json:"cut,omitzero"`
	// Signature is the author's seal on the reasoning behind the call.
	Signature string `json:"signature,omitzero"`
}

// A Thought is one block of a model's reasoning. It returns unchanged to its author,
// and no other model sees it.
type Thought struct {
	// ID is the author's name for the block, if it gave one.
	ID   string `json:"id,omitzero"`
	Text string `json:"text,omitzero"`
	// Signature is the author's seal on the block, or the block itself in encrypted form.
	Signature string `json:"signature,omitzero"`
	// Redacted says that the author withheld the text.
	Redacted bool `json:"redacted,omitzero"`
}

// Result returns the tool message that answers c.
func (c Call) Result(text string, failed bool) Message {
	return Message{Role: Tool, CallID: c.ID, ToolName: c.Name, Text: text, Failed: failed}
}

// An Author is the model that wrote a message. It is zero for Chela's own notices.
type Author struct {
	API      string `json:"api,omitzero"`
	Provider string `json:"provider,omitzero"`
	Model    string `json:"model,omitzero"`
}

// A StopReason says why an assistant message ended.
type StopReason string

// The reasons for a message to end.
const (
	StopEnd     StopReason = "stop"
	StopTools   StopReason = "toolUse"
	StopLength  StopReason = "length"
	StopAborted StopReason = "aborted"
	StopError   StopReason = "error"
)

// Usage counts tokens. Input excludes those read from or written to the cache.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
}

// Prompt is the size of the whole request.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Total counts request and reply.
func (u Usage) Total() int { return u.Prompt() + u.Output }

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite}
}

// InterruptedResult is the result of a call that started and never reported back.
const InterruptedResult = "The call was interrupted, outcome unknown. It may or may not have taken effect: check before you repeat it."
