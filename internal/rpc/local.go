package rpc

import (
	"context"

	"github.com/chela-agent/chela/internal/base/codec"
)

// Local runs the method in this process, with the checks that a call from outside gets.
func (m Method[Params, Result]) Local(ctx context.Context, table Table, caller Caller, params Params) (result Result, err error) {
	raw, err := codec.Marshal(params)
	if err != nil {
		return result, err
	}
	answer, err := table.Call(ctx, caller, m.Name, raw)
	result, _ = answer.(Result)
	return result, err
}
