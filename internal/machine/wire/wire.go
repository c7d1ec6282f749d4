// Package wire is OpenClaw's node protocol, as both the gateway and `chela node` speak it.
package wire

import "github.com/chela-agent/chela/internal/base/codec"

// Role is the role with which a node connects.
const Role = "node"

// The events that a node is sent, and the methods that it may call.
const (
	RequestEvent = "node.invoke.request"
	CancelEvent  = "node.invoke.cancel"
	ResultMethod = "node.invoke.result"
	// ProgressMethod is called for as long as some commands last, and a refusal of it ends them.
	ProgressMethod = "node.invoke.progress"
	EventMethod    = "node.event"
)

// MaxFrameBytes bounds a frame in either direction.
const MaxFrameBytes = 25 << 20

// A Request asks a node to carry out a command.
type Request struct {
	ID         string `json:"id"`
	Node       string `json:"nodeId"`
	Command    string `json:"command"`
	ParamsJSON string `json:"paramsJSON,omitzero"`
	TimeoutMs  int64  `json:"timeoutMs"`
	// Key is the same if the request is a repeat.
	Key string `json:"idempotencyKey"`
}

// A Cancel ends a request that is under way.
type Cancel struct {
	ID   string `json:"invokeId"`
	Node string `json:"nodeId"`
}

// A Result answers a request. A node gives its payload in either form.
type Result struct {
	ID          string    `json:"id"`
	Node        string    `json:"nodeId"`
	OK          bool      `json:"ok"`
	Payload     codec.Raw `json:"payload,omitzero"`
	PayloadJSON string    `json:"payloadJSON,omitzero"`
	Error       *Error    `json:"error,omitzero"`
}

// An Error is a node's refusal or failure, in its own words.
type Error struct {
	Code    string `json:"code,omitzero"`
	Message string `json:"message,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// A Policy is what `chela node` says that it enforces. OpenClaw's nodes state none. It is for the
// owner and the gate to read: nothing that the gateway sends changes it.
type Policy struct {
	// Unconfined says that commands run without a sandbox.
	Unconfined bool `json:"unconfined,omitzero"`
	// Folder is where commands start, and can always be read and written.
	Folder string   `json:"folder"`
	Read   []string `json:"read,omitempty"`
	Write  []string `json:"write,omitempty"`
	// Hosts has the hosts and the ranges of addresses that commands may reach.
	Hosts []string `json:"hosts,omitempty"`
}
