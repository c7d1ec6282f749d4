package rpc

import (
	"context"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
)

const maxBatch = 100

// Reply answers a call or a batch. It returns nil if the body holds only notifications.
func (t Table) Reply(ctx context.Context, caller Caller, body codec.Raw) any {
	if codec.Unmarshal(body, new(codec.Raw)) != nil {
		return jsonrpc.Failure(nil, &Error{Code: jsonrpc.ParseError, Message: "The body is not JSON, or nests deeper than 10,000 levels."})
	}
	var batch []codec.Raw
	if body.Kind() != '[' {
		if answer := t.answer(ctx, caller, body); answer != nil {
			return answer
		}
		return nil
	}
	if codec.Unmarshal(body, &batch) != nil || len(batch) == 0 || len(batch) > maxBatch {
		return jsonrpc.Failure(nil, &Error{Code: jsonrpc.InvalidRequest, Message: "A batch holds 1 to 100 calls."})
	}
	var answers []*jsonrpc.Frame
	for _, call := range batch {
		if answer := t.answer(ctx, caller, call); answer != nil {
			answers = append(answers, answer)
		}
	}
	if answers == nil {
		return nil
	}
	return answers
}

func (t Table) answer(ctx context.Context, caller Caller, raw codec.Raw) *jsonrpc.Frame {
	var call jsonrpc.Frame
	if codec.Unmarshal(raw, &call) != nil || call.Version != jsonrpc.Version || call.Method == "" {
		return jsonrpc.Failure(call.ID, &Error{Code: jsonrpc.InvalidRequest, Message: `A call looks like {"jsonrpc":"2.0","id":1,"method":"status"}.`})
	}
	// A call may wait for hours, and must not keep its parameters in memory meanwhile.
	params := call.Params
	call.Params = nil
	result, err := t.Call(ctx, caller, call.Method, params)
	if call.ID == nil {
		return nil
	}
	if err != nil {
		return jsonrpc.Failure(call.ID, AsError(err))
	}
	return jsonrpc.Success(call.ID, result)
}
