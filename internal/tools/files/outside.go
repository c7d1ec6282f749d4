package files

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// An outsideError refuses a path that is not in the turn's folder.
type outsideError struct{ path, dir string }

func (e outsideError) Error() string {
	return fmt.Sprintf("%s is outside the working folder %s; use a path inside it", e.path, e.dir)
}

// pointToCommands makes a tool's refusal of a path in a granted folder say how to write there.
func pointToCommands(changer *tool.Tool, env *feature.Env, granted []string) {
	needs := changer.Needs
	changer.Needs = func(ctx context.Context, t *turn.Turn, args codec.Raw) ([]tool.Need, error) {
		found, err := needs(ctx, t, args)
		outside, refused := errors.AsType[outsideError](err)
		if !refused || t.Role != turn.Owner || t.Group || t.Guest || !t.MayUse("exec") {
			return found, err
		}
		path := outside.path
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			path = filepath.Join(t.Dir, path)
		}
		path = filepath.Clean(env.Paths([]string{path})[0])
		if slices.ContainsFunc(env.Paths(granted), func(folder string) bool { return sandbox.Within(path, folder) }) {
			err = fmt.Errorf("%s is outside the working folder, so this tool cannot change it. A command may write in that folder: use exec", outside.path)
		}
		return found, err
	}
}
