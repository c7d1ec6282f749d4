// Package jsonrpc has the frames and the error codes of JSON-RPC 2.0, and no transport.
package jsonrpc

import "github.com/chela-agent/chela/internal/base/codec"

// Version is what every frame has as its member "jsonrpc".
const Version = "2.0"

// These codes are the specification's.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	InternalError  = -32603
)

// These codes lie in the range that the specification leaves to servers.
const (
	// PermanentFailure says that the same call would fail again.
	PermanentFailure = -32001
	// Forbidden says that the caller may not make the call.
	Forbidden = -32003
)

// An Error is a failed call, in words meant for the caller.
type Error struct {
	Code    int       `json:"code"`
	Message string    `json:"message"`
	Data    codec.Raw `json:"data,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// A Frame is a request, a notification or a response.
type Frame struct {
	Version string    `json:"jsonrpc"`
	ID      codec.Raw `json:"id,omitzero"`
	Method  string    `json:"method,omitzero"`
	Params  codec.Raw `json:"params,omitzero"`
	Result  codec.Raw `json:"result,omitzero"`
	Error   *Error    `json:"error,omitzero"`
}

// Request returns a call that expects a response with the same id.
func Request(id codec.Raw, method string, params codec.Raw) *Frame {
	return &Frame{Version: Version, ID: id, Method: method, Params: params}
}

// Notification returns a call that gets no response.
func Notification(method string, params codec.Raw) *Frame { return Request(nil, method, params) }

// Success returns the response with a result, or a failure if that cannot be encoded.
func Success(id codec.Raw, result any) *Frame {
	encoded, err := codec.Marshal(result)
	if err != nil {
		return Failure(id, &Error{Code: InternalError, Message: err.Error()})
	}
	return &Frame{Version: Version, ID: orNull(id), Result: encoded}
}

// Failure returns the response with an error.
func Failure(id codec.Raw, err *Error) *Frame {
	return &Frame{Version: Version, ID: orNull(id), Error: err}
}

// orNull gives a response the id null if its request had none that could be read.
func orNull(id codec.Raw) codec.Raw {
	if id == nil {
		return codec.Raw("null")
	}
	return id
}
