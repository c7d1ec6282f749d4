// Package rpc is the typed method table, and JSON-RPC 2.0 to reach it.
package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// A Caller is whoever holds the token of a call.
type Caller struct {
	ID     string
	Role   turn.Role
	Scopes Scopes
	// Token is the id of the issued token that they gave, and Device that of their paired
	// device. Either may be empty.
	Token, Device string
	// From is the chat of a person who has signed in by a link from there. ID is then their user.
	From turn.Admission
	// Notify streams an event ahead of the result. It is nil where that cannot be done,
	// and Streaming says that the request as a whole has asked for it.
	Notify    func(turn.Event)
	Streaming bool
	// Socket is nil for a call over HTTP.
	Socket Socket
}

// A Socket is the connection that a call came on.
type Socket interface {
	// Accepted lets the connection's next call start. An interim answer, unless it is
	// nil, is sent where the framing allows one.
	Accepted(interim any)
	// WatchSessions asks for the event sessions.changed.
	WatchSessions()
}

// Host is the caller who has one of the host's own tokens. A paired device and a browser
// that has signed in act as the same person, whose jobs and chats outlast their tokens.
func Host() Caller {
	return Caller{ID: turn.HostSender, Role: turn.Owner, Scopes: ScopesOf(turn.Owner)}
}

// User identifies the caller as a turn's sender is identified.
func (c Caller) User() string {
	if c.SignedIn() {
		return c.ID
	}
	return turn.APIChannel + ":" + c.ID
}

// SignedIn reports whether the caller is the person of a chat.
func (c Caller) SignedIn() bool { return c.From.Sender.ID != "" }

// Authority returns the caller's authority in a session.
func (c Caller) Authority(session turn.SessionKey) turn.Authority {
	by := turn.Authority{Session: session, Sender: chat.Sender{ID: c.ID}, Role: c.Role, Address: chat.Address{Channel: turn.APIChannel}, Admission: c.From}
	by.Admission.Token, by.Admission.Device = c.Token, c.Device
	if c.SignedIn() {
		by.Sender.Name, by.Sender.Person = c.From.Sender.Name, c.ID
	}
	return by
}

// A Method is the name and types of a call. Server and client share the one value.
type Method[Params, Result any] struct {
	Name string
	// Scope is what a caller needs. Empty means [Admin].
	Scope Scope
	// Summary is the method's line in the reference.
	Summary string
	// AnyRole opens the method to callers other than the owner, who need at most
	// [Write]. Its handler then limits what they reach.
	AnyRole bool
	// AnyPerson is as AnyRole, but only for those who are [Caller.SignedIn].
	AnyPerson bool
	// Ordered holds a socket's later calls back until this one has ended or is accepted.
	Ordered bool
	// ReadsFiles says that it reads an agent's files, which other nodes may have changed.
	ReadsFiles bool
}

// None is the parameters of a method that has none.
type None struct{}

// A Table holds the methods that a server offers.
type Table map[string]Entry

// An Entry is a method with its handler.
type Entry struct {
	Method[None, None]
	params, result reflect.Type
	handle         func(context.Context, Caller, codec.Raw) (any, error)
}

// Serve adds the method to a table.
func (m Method[Params, Result]) Serve(table Table, handle func(context.Context, Caller, Params) (Result, error)) {
	if _, taken := table[m.Name]; taken {
		panic("rpc: two methods are named " + m.Name)
	}
	m.Scope = cmp.Or(m.Scope, Admin)
	table[m.Name] = Entry{Method[None, None](m), reflect.TypeFor[Params](), reflect.TypeFor[Result](), func(ctx context.Context, caller Caller, raw codec.Raw) (any, error) {
		var params Params
		if len(raw) > 0 {
			if err := codec.UnmarshalStrict(raw, &params); err != nil {
				return nil, &Error{Code: jsonrpc.InvalidParams, Message: describe(err, reflect.TypeFor[Params]())}
			}
		}
		return handle(ctx, caller, params)
	}}
}

// BeforeFiles makes a step precede each method that reads an agent's files.
func (t Table) BeforeFiles(step func() error) {
	for name, entry := range t {
		if !entry.ReadsFiles {
			continue
		}
		handle := entry.handle
		entry.handle = func(ctx context.Context, caller Caller, raw codec.Raw) (any, error) {
			if err := step(); err != nil {
				return nil, err
			}
			return handle(ctx, caller, raw)
		}
		t[name] = entry
	}
}

func (e Entry) admit(caller Caller) error {
	switch {
	case caller.Role == turn.Owner:
	case !e.AnyRole && (!e.AnyPerson || !caller.SignedIn()):
		return &Error{Code: jsonrpc.Forbidden, Message: e.Name + " needs the owner's token."}
	case e.Scope != Read:
		return caller.Need(Write)
	}
	return caller.Need(e.Scope)
}

// Offered lists the methods that a caller may use.
func (t Table) Offered(caller Caller) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return t[name].admit(caller) != nil })
}

// Call runs a method by name.
func (t Table) Call(ctx context.Context, caller Caller, name string, params codec.Raw) (any, error) {
	method, ok := t[name]
	if !ok {
		// OpenClaw's clients know an optional method's absence by the first words.
		return nil, &Error{Code: jsonrpc.MethodNotFound, Message: fmt.Sprintf("unknown method: %s; %s", name, suggest.Choice(name, t.Offered(caller)))}
	}
	if err := method.admit(caller); err != nil {
		return nil, err
	}
	return method.handle(ctx, caller, params)
}

// An Error is what a handler returns to choose the code of its failure.
type Error = jsonrpc.Error

// These are the codes that handlers and their callers use.
const (
	Forbidden     = jsonrpc.Forbidden
	InvalidParams = jsonrpc.InvalidParams
)

// AsError returns err as a caller gets it.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[turn.Explainer](err); ok {
		return &Error{Code: jsonrpc.InvalidParams, Message: e.Explain()}
	}
	return &Error{Code: jsonrpc.InternalError, Message: err.Error()}
}
