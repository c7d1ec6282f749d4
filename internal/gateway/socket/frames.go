package socket

import (
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/rpc"
)

// A request is a call in either framing.
type request struct {
	Type    string    `json:"type"`
	Version string    `json:"jsonrpc"`
	ID      codec.Raw `json:"id"`
	Method  string    `json:"method"`
	Params  codec.Raw `json:"params"`
}

// A fault is an error in OpenClaw's frames.
type fault struct {
	Code    string  `json:"code"`
	Message string  `json:"message"`
	Details details `json:"details,omitzero"`
}

type details struct {
	Code             string `json:"code,omitzero"`
	Reason           string `json:"reason,omitzero"`
	AuthReason       string `json:"authReason,omitzero"`
	RequestID        string `json:"requestId,omitzero"`
	NextStep         string `json:"recommendedNextStep,omitzero"`
	ExpectedProtocol int    `json:"expectedProtocol,omitzero"`
}

const (
	invalidRequest = "INVALID_REQUEST"
	notPaired      = "NOT_PAIRED"
	unavailable    = "UNAVAILABLE"
)

func faultOf(err error) *fault {
	e := rpc.AsError(err)
	if e.Code == jsonrpc.InternalError {
		return &fault{Code: unavailable, Message: e.Message}
	}
	return &fault{Code: invalidRequest, Message: e.Message}
}

// A framing is how a connection writes.
type framing interface {
	isCall(request) bool
	answer(id codec.Raw, payload any, f *fault) any
	event(name string, payload codec.Raw, seq int) any
}

type openClaw struct{}

func (openClaw) isCall(r request) bool { return r.Type == "req" && r.ID != nil && r.Method != "" }

func (openClaw) answer(id codec.Raw, payload any, f *fault) any {
	return struct {
		Type    string    `json:"type"`
		ID      codec.Raw `json:"id"`
		OK      bool      `json:"ok"`
		Payload any       `json:"payload,omitzero"`
		Error   *fault    `json:"error,omitzero"`
	}{"res", id, f == nil, payload, f}
}

func (openClaw) event(name string, payload codec.Raw, seq int) any {
	return struct {
		Type    string    `json:"type"`
		Event   string    `json:"event"`
		Payload codec.Raw `json:"payload"`
		Seq     int       `json:"seq,omitzero"`
	}{"event", name, payload, seq}
}

type jsonRPC struct{}

func (jsonRPC) isCall(r request) bool { return r.Version == jsonrpc.Version && r.Method != "" }

// answer is for what the connection itself says. Methods are answered by the table.
func (jsonRPC) answer(id codec.Raw, payload any, f *fault) any {
	if f == nil {
		return jsonrpc.Success(id, payload)
	}
	failure := &jsonrpc.Error{Code: jsonrpc.Forbidden, Message: f.Message}
	if f.Details != (details{}) {
		failure.Data, _ = codec.Marshal(f.Details) // Strings and numbers always encode.
	}
	return jsonrpc.Failure(id, failure)
}

func (jsonRPC) event(name string, payload codec.Raw, _ int) any {
	return jsonrpc.Notification(name, payload)
}
