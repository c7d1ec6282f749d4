package models

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/turn"
)

// Probe sends a model one tiny request, with no fallback. One that would first have to be
// fetched, or that is a program's own, is only checked.
func (c *Catalog) Probe(ctx context.Context, name string) error {
	ref, err := c.Pick(name, turn.Owner)
	if _, own := c.Own[ref]; err != nil || own || strings.HasPrefix(ref, localmodel.Provider+"/") {
		return err
	}
	return Try(ctx, c.registry, ref)
}
