// Package rpc is the typed method table, and JSON-RPC 2.0 over HTTP to reach it.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/suggest"
	"github.com/chela-agent/chela/internal/turn"
)

// A Caller is whoever holds the token of a call.
type Caller struct {
	ID   string
	Role turn.Role
	// Notify streams an event ahead of the result. It is nil unless the caller asked.
	Notify func(turn.Event)
}

// User identifies the caller as a turn's sender is identified.
func (c Caller) User() string { return turn.APIChannel + ":" + c.ID }

// A Method is the name and types of a call. Server and client share the one value.
type Method[Params, Result any] struct {
	Name string
	// AnyRole opens the method to callers other than the owner. Its handler then
	// limits what they reach.
	AnyRole bool
}

// None is the parameters of a method that has none.
type None struct{}

// A Table holds the methods that a server offers.
type Table map[string]func(context.Context, Caller, codec.Raw) (any, error)

// Serve adds the method to a table.
func (m Method[Params, Result]) Serve(table Table, handle func(context.Context, Caller, Params) (Result, error)) {
	if table[m.Name] != nil {
		panic("rpc: two methods are named " + m.Name)
	}
	table[m.Name] = func(ctx context.Context, caller Caller, raw codec.Raw) (any, error) {
		if !m.AnyRole && caller.Role != turn.Owner {
			return nil, &Error{Forbidden, m.Name + " needs the owner's token."}
		}
		var params Params
		if len(raw) > 0 {
			if err := codec.UnmarshalStrict(raw, &params); err != nil {
				return nil, &Error{InvalidParams, describe[Params](err)}
			}
		}
		return handle(ctx, caller, params)
	}
}

// Call runs a method by name.
func (t Table) Call(ctx context.Context, caller Caller, name string, params codec.Raw) (any, error) {
	method := t[name]
	if method == nil {
		return nil, &Error{MethodNotFound, fmt.Sprintf("There is no method %q; %s", name, suggest.Choice(name, slices.Sorted(maps.Keys(t))))}
	}
	return method(ctx, caller, params)
}

// The codes of errors.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	InternalError  = -32603
	Forbidden      = -32003
)

// An Error is a failed call, in words meant for the caller.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[turn.Explainer](err); ok {
		return &Error{InvalidParams, e.Explain()}
	}
	return &Error{InternalError, err.Error()}
}
