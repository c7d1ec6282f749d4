package rpc

import (
	"slices"

	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/turn"
)

// A Scope is a part of the API that a connection may use.
type Scope = string

// The scopes. Admin covers all, and Write covers Read.
const (
	Read      Scope = "operator.read"
	Write     Scope = "operator.write"
	Approvals Scope = "operator.approvals"
	Pairing   Scope = "operator.pairing"
	Admin     Scope = "operator.admin"
)

// Scopes are granted together.
type Scopes []Scope

// ScopesOf returns the most that a role is granted.
func ScopesOf(role turn.Role) Scopes {
	if role == turn.Owner {
		return Scopes{Admin, Read, Write, Approvals, Pairing}
	}
	return Scopes{Read, Write}
}

// Cover reports whether s allows what needs a scope.
func (s Scopes) Cover(need Scope) bool {
	return slices.Contains(s, need) || slices.Contains(s, Admin) || need == Read && slices.Contains(s, Write)
}

// Grant returns the known scopes among those asked for that s covers. To ask for
// none is to ask for all.
func (s Scopes) Grant(asked []Scope) Scopes {
	if len(asked) == 0 {
		return s
	}
	return slices.DeleteFunc(ScopesOf(turn.Owner), func(scope Scope) bool { return !slices.Contains(asked, scope) || !s.Cover(scope) })
}

// Need refuses a caller who lacks a scope.
func (c Caller) Need(scope Scope) error {
	if c.Scopes.Cover(scope) {
		return nil
	}
	return &Error{Code: jsonrpc.Forbidden, Message: "missing scope: " + scope}
}
