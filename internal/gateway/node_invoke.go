package gateway

import (
	"context"
	"fmt"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and result of [NodeInvoke].
type (
	// NodeCall is a command for a node. Its key makes a repeated call return the first one's result.
	NodeCall struct {
		Node           string    `json:"nodeId"`
		Command        string    `json:"command"`
		Params         codec.Raw `json:"params,omitzero"`
		TimeoutMs      int       `json:"timeoutMs,omitzero"`
		IdempotencyKey string    `json:"idempotencyKey"`
		Session        string    `json:"sessionKey,omitzero"`
	}
	// A NodeAnswer has the node's payload in both of the protocol's forms.
	NodeAnswer struct {
		OK          bool      `json:"ok"`
		Node        string    `json:"nodeId"`
		Command     string    `json:"command"`
		Payload     codec.Raw `json:"payload"`
		PayloadJSON string    `json:"payloadJSON"`
	}
)

// NodeInvoke is a call of the tool `nodes`, so the gate judges it as it does the model's.
var NodeInvoke = rpc.Method[NodeCall, NodeAnswer]{Name: "node.invoke", Scope: rpc.Write, Summary: "Have a node carry out a command, through the gate"}

func (s *Server) invokeNode(ctx context.Context, caller rpc.Caller, p NodeCall) (NodeAnswer, error) {
	if p.IdempotencyKey == "" {
		return NodeAnswer{}, turn.Notice("Give an idempotencyKey, so that a repeated call does not run twice.")
	}
	n, err := s.Nodes.Find(p.Node)
	if err != nil {
		return NodeAnswer{}, err
	}
	args, err := codec.Marshal(struct {
		Action  string    `json:"action"`
		Node    string    `json:"node"`
		Command string    `json:"command"`
		Params  codec.Raw `json:"params,omitzero"`
		Timeout float64   `json:"timeout,omitzero"`
	}{"invoke", n.ID, p.Command, p.Params, float64(p.TimeoutMs) / 1000})
	if err != nil {
		return NodeAnswer{}, err
	}
	key := fmt.Sprintf("node:%s:%s:%s", n.ID, p.Command, p.IdempotencyKey)
	result, err := s.execute(ctx, caller, ToolCall{Name: "nodes", Args: args, Session: p.Session, Style: Style{IdempotencyKey: key}})
	if err != nil {
		return NodeAnswer{}, err
	}
	payload := codec.Raw(result.Text)
	if result.Status != turn.Done || !payload.IsValid() {
		return NodeAnswer{}, turn.Notice(result.Text)
	}
	return NodeAnswer{true, n.ID, p.Command, payload, result.Text}, nil
}
