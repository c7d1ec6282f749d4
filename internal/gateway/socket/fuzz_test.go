package socket

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/rpc"
)

func FuzzAFrameGetsAWellFormedAnswerWithItsID(f *testing.F) {
	f.Add([]byte(`{"type":"req","id":"1","method":"echo","params":{"text":"hi","count":2}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":7,"method":"echo","params":{"text":["\ud800"]}}`))
	f.Add([]byte(`[{"jsonrpc":"2.0","method":"echo"},{"jsonrpc":"2.0","id":null,"method":"x","params":[1]},3]`))
	type params struct {
		Text  string `json:"text"`
		Count int    `json:"count,omitzero"`
	}
	table := rpc.Table{}
	rpc.Method[params, params]{Name: "echo", Scope: rpc.Read, Summary: "Echo"}.Serve(table, func(_ context.Context, _ rpc.Caller, p params) (params, error) { return p, nil })
	caller := rpc.Caller{Scopes: rpc.ScopesOf("owner")}
	f.Fuzz(func(t *testing.T, data []byte) {
		var r request
		whole := codec.Unmarshal(data, &r) == nil
		check := func(answer any, sameID bool) {
			text, err := codec.Marshal(answer)
			require.NoError(t, err)
			var got request
			if sameID {
				require.NoError(t, codec.Unmarshal(text, &got))
				require.Equal(t, string(encode(r.ID)), string(got.ID))
			}
		}
		result, err := table.Call(t.Context(), caller, r.Method, r.Params)
		for _, framing := range []framing{openClaw{}, jsonRPC{}} {
			if err != nil {
				require.NotEmpty(t, faultOf(err).Message)
				check(framing.answer(r.ID, nil, faultOf(err)), framing.isCall(r) && r.ID != nil)
			} else {
				check(framing.answer(r.ID, result, nil), framing.isCall(r) && r.ID != nil)
			}
		}
		reply := table.Reply(t.Context(), caller, data)
		require.True(t, reply != nil || r.ID == nil)
		check(reply, whole && r.ID != nil)
	})
}
