package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"github.com/chela-agent/chela/internal/engine/outage"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A Frame is a running call, as its tool sees it. A [tool.Tool.Resumable] tool makes
// its own calls through it: each is journalled as a step, so that running the tool
// again from the start repeats none of them.
type Frame struct {
	Key store.CallKey
	// Depth is 0 for a call of the model's, 1 for a step of that, and so on.
	Depth int

	gate *Gate
	turn *turn.Turn
	tool *tool.Prepared
	mu   sync.Mutex
	seen map[[sha256.Size]byte]int
}

type frameKey struct{}

// FrameOf returns the call that a tool's context belongs to.
func FrameOf(ctx context.Context) *Frame {
	f, _ := ctx.Value(frameKey{}).(*Frame)
	return f
}

// ForProgram reports whether the call that a tool's context belongs to was made by a script, a
// workflow or the API, and not by a model.
func ForProgram(ctx context.Context) bool {
	f := FrameOf(ctx)
	return f != nil && (f.Depth > 0 || turn.Is[turn.Invoke](&f.turn.Request))
}

// Allowed returns the tools that the call's turn may use.
func (f *Frame) Allowed() []*tool.Tool { return f.gate.Allowed(f.turn) }

// ReadOnly reports whether a call may run beside others.
func (f *Frame) ReadOnly(call llm.Call) bool { return f.gate.ReadOnly(f.turn, call) }

// A StepName tells a step from all others of its frame, in every attempt.
type StepName string

// Name returns the name of the next step that asks for what call does.
func (f *Frame) Name(call llm.Call) StepName {
	sum := sha256.Sum256([]byte(call.Name + "\x00" + call.Args))
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen == nil {
		f.seen = map[[sha256.Size]byte]int{}
	}
	f.seen[sum]++
	return StepName(fmt.Sprintf("%x#%d", sum[:12], f.seen[sum]))
}

// Call passes a step through the gate, unless it has finished before. An error means
// that the tool cannot go on now, and must be returned.
func (f *Frame) Call(ctx context.Context, name StepName, call llm.Call) (llm.Message, error) {
	return f.step(name, func(key store.CallKey) (llm.Message, error) { return f.gate.Call(ctx, f.turn, key, call) }, nil)
}

// Once is [Frame.Call] for a step that is no tool. run may be repeated after a crash.
// commit, which may be nil, happens exactly once.
func (f *Frame) Once(name StepName, run func() (llm.Message, error), commit func(*store.Tx) error) (llm.Message, error) {
	return f.step(name, func(store.CallKey) (llm.Message, error) { return run() }, commit)
}

func (f *Frame) step(name StepName, run func(store.CallKey) (llm.Message, error), commit func(*store.Tx) error) (llm.Message, error) {
	db, claim := f.gate.DB, f.turn.Claim
	step, err := db.Step(f.Key, string(name))
	if errors.Is(err, store.ErrNotFound) {
		err = db.Advance(claim, func(tx *store.Tx) (err error) {
			step, err = tx.AddStep(f.Key, string(name))
			return err
		})
	}
	if err != nil {
		return llm.Message{}, err
	}
	if step.Result != nil {
		return *step.Result, nil
	}
	result, err := run(step.Key)
	if err != nil {
		return result, err
	}
	result.Images = nil
	return result, db.Advance(claim, func(tx *store.Tx) error {
		err := errors.Join(tx.FinishStep(step.Key, result), tx.NoteOutside(claim.Conversation, f.turn.Outside.Sources()...))
		if commit != nil {
			err = errors.Join(err, commit(tx))
		}
		return err
	})
}

// Redact removes secrets from text that leaves a tool other than as its result.
func (f *Frame) Redact(text string) string { return f.gate.Secrets.Redact(text) }

// WaitOutOutage is [outage.Wait] for a step that has asked a model.
func (f *Frame) WaitOutOutage(cause error) error { return outage.Wait(f.gate.DB, f.turn, cause) }
