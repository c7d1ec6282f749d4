package tool

import (
	"context"

	"github.com/chela-agent/chela/internal/llm"
)

type imagesKey struct{}

// Attach adds an image to the result of the call that ctx belongs to. Only the
// goroutine that runs the tool may call it.
func Attach(ctx context.Context, image llm.Image) {
	if images, ok := ctx.Value(imagesKey{}).(*[]llm.Image); ok {
		*images = append(*images, image)
	}
}

// Attaching returns a context in which [Attach] adds to images.
func Attaching(ctx context.Context, images *[]llm.Image) context.Context {
	return context.WithValue(ctx, imagesKey{}, images)
}
