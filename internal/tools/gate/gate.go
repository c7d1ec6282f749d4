// Package gate is the one gate through which every tool call passes: parse,
// validate, policy, approval, audit, run, redact, truncate.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure a [Gate].
type Options struct {
	DB      *store.DB
	Log     *slog.Logger
	Secrets *secret.Redactor
	// Ask puts a question to the owner and suspends the turn.
	Ask func(*store.Tx, *turn.Turn, store.Approval) error
	// MaxResultBytes is how much of a result the model sees.
	MaxResultBytes int
	// Files keeps the whole of a longer one.
	Files backend.Backend
	// Sources have the tools that come and go.
	Sources []tool.Source
	// Reviews judge each call in turn. Wrappers surround it, the first outermost.
	Reviews  []tool.Review
	Wrappers []tool.Wrapper
}

// A Gate checks, runs and records tool calls.
type Gate struct {
	Options
	fixed  *tool.Set
	lookup *tool.Prepared
}

// New returns a gate to the tools, which it offers in the order given.
func New(o Options, tools ...*tool.Tool) (g *Gate, err error) {
	g = &Gate{Options: o}
	if g.fixed, err = tool.NewSet(tools...); err == nil {
		g.lookup, err = tool.Prepare(g.lookupTool())
	}
	return g, err
}

// Specs describes the tools that a turn may call.
func (g *Gate) Specs(t *turn.Turn) (specs []llm.ToolSpec) {
	for _, r := range g.all(t) {
		if !r.OnDemand && g.filter(t, r.Name) == nil {
			specs = append(specs, r.Spec)
		}
		for _, s := range r.Forms {
			if g.offers(t, s) {
				specs = append(specs, s.Spec)
			}
		}
	}
	return append(specs, g.lookupSpecs(t)...)
}

func (g *Gate) filter(t *turn.Turn, name string) error {
	if t.Policy == nil {
		return errors.New("the turn has no tools")
	}
	if name == lookupName { // The look-up finds only what the turn may use.
		return nil
	}
	return t.Policy(name)
}

// ReadOnly reports whether a call may run beside others.
func (g *Gate) ReadOnly(t *turn.Turn, call llm.Call) bool {
	r := g.find(t, g.unwrap(t, call).Name)
	return r != nil && r.ReadOnly
}

// A gatedCall is one call on its way through the gate.
type gatedCall struct {
	*Gate
	turn *turn.Turn
	key  store.CallKey
	call llm.Call
	// caller is the call that this one is a step of, or nil.
	caller *Frame
	// Set as the call is admitted.
	tool *tool.Prepared
	args codec.Raw
	// omitted names the empty arguments that args lacks.
	omitted []string
	// demands are the needs that reviews have added.
	demands []tool.Need
	// admittedOn are the needs that were met.
	admittedOn []tool.Need
	// changes are those that the call has made to files, if a terminal shows them.
	changes []tool.Change
}

// Call passes one call through the gate and returns its result. A refusal or a
// tool's failure is a result too; an error means that the turn cannot go on now.
func (g *Gate) Call(ctx context.Context, t *turn.Turn, key store.CallKey, call llm.Call) (llm.Message, error) {
	call = g.unwrap(t, call)
	p := &gatedCall{Gate: g, turn: t, key: key, call: call, caller: FrameOf(ctx)}
	result, err := p.handle(ctx)
	if refused, ok := errors.AsType[refusal](err); ok {
		result = call.Result(g.Secrets.Redact(refused.text), true)
		err = g.DB.Advance(t.Claim, func(tx *store.Tx) error { return p.audit(tx, "tool.denied", refused.why()) })
	}
	if err == nil {
		t.Emit(turn.Event{Kind: turn.EventToolEnd, Tool: call.Name, Call: call.ID, Text: textfile.Excerpt(result.Text, 200), Failed: result.Failed, Detail: p.detail(result.Text)})
	}
	return result, err
}

func (p *gatedCall) handle(ctx context.Context) (llm.Message, error) {
	approval, err := p.lastApproval()
	if err != nil {
		return llm.Message{}, err
	}
	if approval.Held != nil {
		result := released(approval)
		result.Failed = result.Failed || p.forProgram() // A program cannot read the note.
		return result, nil
	}
	if err := p.admit(ctx, approval); err != nil {
		return llm.Message{}, err
	}
	shown := p.Secrets.Redact(string(p.args))
	p.turn.Emit(turn.Event{Kind: turn.EventToolStart, Tool: p.tool.Name, Call: p.call.ID, Args: shown, Text: textfile.Excerpt(shown, 200), Detail: p.detail("")})
	if p.turn.Terminal && p.turn.MayUse("read") {
		ctx = tool.NotingChanges(ctx, &p.changes)
	}
	began := time.Now()
	var images []llm.Image
	text, err := p.run(tool.Attaching(tool.Meeting(ctx, p.admittedOn), &images))
	blocked, wasBlocked := errors.AsType[*tool.Blocked](err)
	if wasBlocked {
		err = blocked.Err
	}
	if err != nil {
		if errors.Is(err, turn.ErrWaiting) {
			return llm.Message{}, err
		}
		if p.tool.Repeatable() && errors.Is(context.Cause(ctx), turn.ErrShutdown) {
			return llm.Message{}, turn.ErrShutdown // The call runs again after the restart.
		}
		text = strings.TrimSpace(text + "\n\nError: " + err.Error())
	}
	result := p.call.Result(p.present(text+p.remarks(err != nil)), err != nil)
	result.ToolName, result.Images, result.Millis = p.tool.Name, images, time.Since(began).Milliseconds()
	if wasBlocked && ctx.Err() == nil {
		return p.hold(result, blocked.Needs)
	}
	return result, nil
}

func (p *gatedCall) run(ctx context.Context) (text string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p.Log.Error("a tool crashed", "tool", p.tool.Name, "panic", cause, "stack", string(debug.Stack()))
			err = errors.New("the tool crashed")
		}
	}()
	if p.tool.Untrusted {
		defer p.turn.Outside.Add(p.tool.SourceOf(p.args))
	}
	p.turn.Acted.Store(true)
	frame := &Frame{Key: p.key, gate: p.Gate, turn: p.turn, tool: p.tool}
	if p.caller != nil {
		frame.Depth = p.caller.Depth + 1
	}
	var waiting error // No wrapper may swallow this, since the turn is suspended already.
	run := func(ctx context.Context) (string, error) {
		text, err := p.tool.Run(context.WithValue(ctx, frameKey{}, frame), p.turn, p.args)
		if errors.Is(err, turn.ErrWaiting) {
			waiting = err
		}
		return text, err
	}
	for _, wrap := range slices.Backward(p.Wrappers) {
		inner := run
		run = func(ctx context.Context) (string, error) { return wrap(ctx, p.turn, p.tool.Name, p.args, inner) }
	}
	text, err = run(ctx)
	return text, cmp.Or(waiting, err)
}

// forProgram reports whether a program reads the result, and no model.
func (p *gatedCall) forProgram() bool {
	return p.caller != nil || turn.Is[turn.Invoke](&p.turn.Request)
}

func (p *gatedCall) audit(tx *store.Tx, kind, why string) error {
	what := p.Secrets.Redact(p.call.Name + " " + p.call.Args)
	if p.tool != nil && p.tool.Private {
		what = fmt.Sprintf("%s (its arguments are in history entry %d)", p.tool.Name, p.key.Entry)
		if kind == "tool.denied" {
			why = "see its result there" // A refusal may quote the arguments.
		}
	} else if short := textfile.Head(what, 2000); short != what {
		what = fmt.Sprintf("%s… (whole in history entry %d)", short, p.key.Entry)
	}
	return tx.Audit(store.AuditRecord{Kind: kind, Who: p.turn.User(), Session: p.turn.Session, What: what, Why: p.Secrets.Redact(why)})
}
