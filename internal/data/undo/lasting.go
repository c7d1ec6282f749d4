package undo

import (
	"context"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// sendings has the words for tools that either do their one thing or fail.
var sendings = map[string]string{"message": "sent a message", "sessions_send": "sent a message to another session"}

// notesItsOwn is the tool that calls [Keeper.Lasting] itself, and only for what changes something.
const notesItsOwn = "nodes"

// lastingCalls returns the wrapper that records each call whose effect cannot be taken back.
func (k *Keeper) lastingCalls(allowed func(*turn.Turn) []*tool.Tool) tool.Wrapper {
	return func(ctx context.Context, t *turn.Turn, name string, args codec.Raw, run func(context.Context) (string, error)) (string, error) {
		tools := allowed(t)
		i := slices.IndexFunc(tools, func(candidate *tool.Tool) bool { return candidate.Name == name })
		if i < 0 || !lasts(tools[i], args) {
			return run(ctx)
		}
		words, sends := sendings[name]
		if !sends {
			// Even a call that fails, or is cut short by a kill, may have had its effect.
			if err := k.Lasting(t, "used the tool "+name); err != nil {
				return "", err
			}
			return run(ctx)
		}
		text, err := run(ctx)
		if err == nil {
			if err := k.Lasting(t, words); err != nil {
				k.env.Log.Error("cannot note for undo that a message was sent", "error", err)
			}
		}
		return text, err
	}
}

func lasts(t *tool.Tool, args codec.Raw) bool {
	if t.ReadOnly || t.Class == tool.Reads || t.Class == tool.Undoable || t.Name == notesItsOwn {
		return false
	} else if t.Name != "browser" {
		return true
	}
	// Opening and reading pages changes nothing.
	var call struct {
		Action string `json:"action"`
	}
	return codec.Unmarshal(args, &call) != nil || slices.Contains([]string{"act", "upload", "dialog"}, call.Action)
}
