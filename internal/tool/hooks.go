package tool

import (
	"context"
	"fmt"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/turn"
)

// A Review sees each call before the owner would, and may change it. Its error is why the
// call does not run.
type Review func(context.Context, *turn.Turn, ReviewedCall) (Verdict, error)

// A ReviewedCall has valid arguments. Its key is the same in every attempt.
type ReviewedCall struct {
	Tool string
	Args codec.Raw
	Key  fmt.Stringer
}

// A Verdict lets a call go on.
type Verdict struct {
	// Args, if set, replace the call's.
	Args codec.Raw
	// Approval, if set, completes a "May I …" that the owner must allow first.
	Approval string
}

// A Wrapper surrounds a call that has been allowed, and may change its result.
type Wrapper func(ctx context.Context, t *turn.Turn, tool string, args codec.Raw, run func(context.Context) (string, error)) (string, error)
