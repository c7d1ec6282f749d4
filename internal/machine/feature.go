package machine

import (
	"context"
	"errors"
	"time"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
)

// The parameters and results of the node methods.
type (
	// NodeList is the result of [ListMethod].
	NodeList struct {
		Time  int64  `json:"ts"`
		Nodes []Node `json:"nodes"`
	}
	// Pairings is the result of [PairingsMethod].
	Pairings struct {
		Pending []Pending `json:"pending"`
		Paired  []Node    `json:"paired"`
	}
	// NodeRef names a node by its name, or by the start of its id.
	NodeRef struct {
		ID string `json:"nodeId"`
	}
	// RequestRef names a request by its code.
	RequestRef struct {
		Code string `json:"requestId"`
	}
	// Renaming is the parameters of [RenameMethod].
	Renaming struct {
		NodeRef
		Name string `json:"displayName"`
	}
)

// The node methods. `node.invoke` is the gateway's, since it runs a tool.
var (
	ListMethod     = rpc.Method[rpc.None, NodeList]{Name: "node.list", Scope: rpc.Read, Summary: "List the paired nodes"}
	DescribeMethod = rpc.Method[NodeRef, Node]{Name: "node.describe", Scope: rpc.Read, Summary: "Show what a node offers"}
	PairingsMethod = rpc.Method[rpc.None, Pairings]{Name: "node.pair.list", Scope: rpc.Pairing, Summary: "List paired and waiting nodes"}
	ApproveMethod  = rpc.Method[RequestRef, Decision]{Name: "node.pair.approve", Scope: rpc.Pairing, Summary: "Pair a node, or accept what more it offers"}
	RejectMethod   = rpc.Method[RequestRef, Decision]{Name: "node.pair.reject", Scope: rpc.Pairing, Summary: "Turn a node's request down"}
	RemoveMethod   = rpc.Method[NodeRef, Profile]{Name: "node.pair.remove", Scope: rpc.Pairing, Summary: "Lock a node out"}
	RenameMethod   = rpc.Method[Renaming, Profile]{Name: "node.rename", Scope: rpc.Pairing, Summary: "Give a node another name"}
)

// Feature returns the node methods and /nodes.
func (r *Registry) Feature() feature.Feature {
	return feature.Feature{
		Methods:  r.serve,
		Commands: []feature.Command{{Name: "nodes", Description: "list, approve or remove your other machines", OwnerOnly: true, Run: r.command}},
	}
}

func (r *Registry) pairings() (Pairings, error) {
	if r.Env.DB.Shared() {
		return Pairings{}, ErrCluster
	}
	pending, pendingErr := r.Waiting()
	paired, err := r.Nodes()
	return Pairings{pending, paired}, errors.Join(pendingErr, err)
}

func (r *Registry) serve(table rpc.Table) {
	db := r.Env.DB
	ListMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (NodeList, error) {
		nodes, err := r.Nodes()
		return NodeList{time.Now().UnixMilli(), nodes}, err
	})
	DescribeMethod.Serve(table, func(_ context.Context, _ rpc.Caller, p NodeRef) (Node, error) { return r.Find(p.ID) })
	PairingsMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (Pairings, error) { return r.pairings() })
	ApproveMethod.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p RequestRef) (Decision, error) {
		return r.Decide(tx, caller.User(), p.Code, true)
	}))
	RejectMethod.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p RequestRef) (Decision, error) {
		return r.Decide(tx, caller.User(), p.Code, false)
	}))
	RemoveMethod.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p NodeRef) (Profile, error) {
		return r.Remove(tx, caller.User(), p.ID)
	}))
	RenameMethod.Serve(table, feature.InTx(db, func(tx *store.Tx, caller rpc.Caller, p Renaming) (Profile, error) {
		return r.Rename(tx, caller.User(), p.ID, p.Name)
	}))
}
