package rpc

import (
	"context"
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/turn"
)

// streamType, in a request's Accept header, asks for events before the result: one
// JSON-RPC notification a line.
const streamType = "application/x-ndjson"

const maxBatch = 100

// A frame is any JSON-RPC 2.0 object.
type frame struct {
	Version string    `json:"jsonrpc"`
	ID      codec.Raw `json:"id,omitzero"`
	Method  string    `json:"method,omitzero"`
	Params  codec.Raw `json:"params,omitzero"`
	Result  codec.Raw `json:"result,omitzero"`
	Error   *Error    `json:"error,omitzero"`
}

func failure(id codec.Raw, err *Error) *frame {
	if id == nil {
		id = codec.Raw("null")
	}
	return &frame{Version: "2.0", ID: id, Error: err}
}

// Respond answers the body of an authenticated request: one call, or a batch that
// runs in order.
func (t Table) Respond(w http.ResponseWriter, r *http.Request, caller Caller, body codec.Raw) {
	w.Header().Set("Content-Type", "application/json")
	send := func(v any) {
		line, _ := codec.Marshal(v)        // frames hold only JSON
		_, _ = w.Write(append(line, '\n')) // a caller that has left needs no answer
	}
	if r.Header.Get("Accept") == streamType {
		w.Header().Set("Content-Type", streamType)
		caller.Streaming = true
		caller.Notify = func(e turn.Event) {
			params, _ := codec.Marshal(e)
			send(frame{Version: "2.0", Method: "event", Params: params})
			_ = http.NewResponseController(w).Flush()
		}
	}
	if reply := t.Reply(r.Context(), caller, body); reply != nil {
		send(reply)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

// Reply answers a call or a batch. It returns nil if the body holds only notifications.
func (t Table) Reply(ctx context.Context, caller Caller, body codec.Raw) any {
	if codec.Unmarshal(body, new(codec.Raw)) != nil {
		return failure(nil, &Error{ParseError, "The body is not JSON, or nests deeper than 10,000 levels."})
	}
	var batch []codec.Raw
	if body.Kind() != '[' {
		if answer := t.answer(ctx, caller, body); answer != nil {
			return answer
		}
		return nil
	}
	if codec.Unmarshal(body, &batch) != nil || len(batch) == 0 || len(batch) > maxBatch {
		return failure(nil, &Error{InvalidRequest, "A batch holds 1 to 100 calls."})
	}
	var answers []*frame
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

func (t Table) answer(ctx context.Context, caller Caller, raw codec.Raw) *frame {
	var call frame
	if codec.Unmarshal(raw, &call) != nil || call.Version != "2.0" || call.Method == "" {
		return failure(call.ID, &Error{InvalidRequest, `A call looks like {"jsonrpc":"2.0","id":1,"method":"status"}.`})
	}
	result, err := t.Call(ctx, caller, call.Method, call.Params)
	if call.ID == nil {
		return nil
	}
	answer := &frame{Version: "2.0", ID: call.ID}
	if err == nil {
		answer.Result, err = codec.Marshal(result)
	}
	if err != nil {
		return failure(call.ID, AsError(err))
	}
	return answer
}
