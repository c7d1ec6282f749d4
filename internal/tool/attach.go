package tool

import (
	"context"
	"fmt"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/llm/picture"
)

type imagesKey struct{}

// Attach adds an image to the result of the call that ctx belongs to, scaled to what
// models take. Only the goroutine that runs the tool may call it.
func Attach(ctx context.Context, image llm.Image) error {
	images, ok := ctx.Value(imagesKey{}).(*[]llm.Image)
	if !ok {
		return nil
	}
	image, err := picture.Fit(ctx, image)
	if err != nil {
		return fmt.Errorf("the image cannot be shown: %w", err)
	}
	*images = append(*images, image)
	return nil
}

// Attaching returns a context in which [Attach] adds to images.
func Attaching(ctx context.Context, images *[]llm.Image) context.Context {
	return context.WithValue(ctx, imagesKey{}, images)
}
