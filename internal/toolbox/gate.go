// Package toolbox is the one gate through which every tool call passes.
package toolbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/agent/history"
	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/secret"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/suggest"
	"github.com/chela-agent/chela/internal/textfile"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure a [Gate].
type Options struct {
	DB      *store.DB
	Log     *slog.Logger
	Secrets *secret.Redactor
	// Allowed reports whether a turn may see and call a tool.
	Allowed func(t *turn.Turn, name string) bool
	// MaxResultBytes is how much of a result the model sees.
	MaxResultBytes int
}

// A Gate checks, runs and records tool calls.
type Gate struct {
	Options
	tools  []*registered
	byName map[string]*registered
}

// New returns a gate to the tools, which it offers in the order given.
func New(o Options, tools ...*tool.Tool) (*Gate, error) {
	g := &Gate{Options: o, byName: map[string]*registered{}}
	for _, t := range tools {
		r, err := register(t)
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", t.Name, err)
		}
		if g.find(t.Name) != nil {
			return nil, fmt.Errorf("two tools are named %s", t.Name)
		}
		g.tools, g.byName[tool.Canonical(t.Name)] = append(g.tools, r), r
	}
	return g, nil
}

func (g *Gate) find(name string) *registered { return g.byName[tool.Canonical(name)] }

// Specs describes the tools that a turn may call.
func (g *Gate) Specs(t *turn.Turn) (specs []llm.ToolSpec) {
	for _, r := range g.tools {
		if g.Allowed(t, r.Name) {
			specs = append(specs, r.spec)
		}
	}
	return specs
}

// ReadOnly reports whether calls of a tool may run side by side.
func (g *Gate) ReadOnly(name string) bool {
	r := g.find(name)
	return r != nil && r.ReadOnly
}

// A refusal keeps a call from running. Its text is the call's result.
type refusal string

func (r refusal) Error() string { return string(r) }

// Call passes one call through the gate and returns its result. A refusal or a
// tool's failure is a result too; an error means that the turn cannot go on.
func (g *Gate) Call(ctx context.Context, t *turn.Turn, key store.CallKey, call llm.Call) (llm.Message, error) {
	r, args, err := g.admit(ctx, t, key, call)
	if refused, ok := errors.AsType[refusal](err); ok {
		t.Emit(turn.Event{Kind: turn.EventToolEnd, Tool: call.Name, Text: string(refused), Failed: true})
		return call.Result(string(refused), true), nil
	} else if err != nil {
		return llm.Message{}, err
	}

	t.Emit(turn.Event{Kind: turn.EventToolStart, Tool: r.Name, Text: textfile.Excerpt(string(args), 200)})
	began := time.Now()
	text, err := g.run(ctx, t, r, args)
	if err != nil {
		if r.ReadOnly && errors.Is(context.Cause(ctx), turn.ErrShutdown) {
			return llm.Message{}, turn.ErrShutdown // it runs again after the restart
		}
		text = strings.TrimSpace(text + "\n\nError: " + err.Error())
	}
	result := call.Result(g.fit(t, key, g.Secrets.Redact(strings.ToValidUTF8(text, "\uFFFD"))), err != nil)
	result.Millis = time.Since(began).Milliseconds()
	t.Emit(turn.Event{Kind: turn.EventToolEnd, Tool: r.Name, Text: textfile.Excerpt(result.Text, 200), Failed: result.Failed})
	return result, nil
}

// admit decides whether a call runs, and commits its start if it has effects.
func (g *Gate) admit(ctx context.Context, t *turn.Turn, key store.CallKey, call llm.Call) (*registered, codec.Raw, error) {
	if started, err := g.DB.CallStarted(key); err != nil {
		return nil, nil, err
	} else if started {
		return nil, nil, refusal(history.Interrupted)
	}
	if cause := context.Cause(ctx); errors.Is(cause, turn.ErrShutdown) {
		return nil, nil, cause
	} else if cause != nil {
		return nil, nil, refusal("Not run: " + cause.Error())
	}
	r := g.find(call.Name)
	if r == nil || !g.Allowed(t, r.Name) {
		var names []string
		for _, spec := range g.Specs(t) {
			names = append(names, spec.Name)
		}
		return nil, nil, refusal(fmt.Sprintf("The tool %q is not available here; %s", call.Name, suggest.Choice(call.Name, names)))
	}
	args, err := r.parse(call)
	if err == nil && !r.ReadOnly {
		err = g.DB.Advance(t.Claim, func(tx *store.Tx) error { return tx.StartCall(key) })
	}
	return r, args, err
}

func (g *Gate) run(ctx context.Context, t *turn.Turn, r *registered, args codec.Raw) (text string, err error) {
	defer func() {
		if p := recover(); p != nil {
			g.Log.Error("a tool crashed", "tool", r.Name, "panic", p, "stack", string(debug.Stack()))
			err = errors.New("the tool crashed")
		}
	}()
	return r.Run(ctx, t, args)
}
