package turn

import "context"

type contextKey struct{}

// With returns a context that carries t, for code that a turn reaches indirectly.
func With(ctx context.Context, t *Turn) context.Context {
	return context.WithValue(ctx, contextKey{}, t)
}

// From returns the turn that ctx carries, or nil.
func From(ctx context.Context) *Turn {
	t, _ := ctx.Value(contextKey{}).(*Turn)
	return t
}
