package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// maxOverflows is how often one step is shortened and tried again.
	maxOverflows = 3
	// maxFailedCompactions is how many compactions of a turn may fail or free nothing.
	maxFailedCompactions = 2

	errNoRoom = turn.Notice("This conversation no longer fits the model's window, and I could not shorten it. Nothing was deleted. Send /compact to try again, /model to choose a larger model, or /new to start afresh.")
)

// A gauge says how much history a request has room for.
type gauge struct {
	// window and reply are in the model's tokens, and reply is what is kept free for it.
	window, reply int
	// fixed and room are in estimated tokens, which scale turns into the model's.
	fixed, room int
	scale       float64
}

func (r *run) gauge() gauge {
	info := r.model.Info()
	base := llm.Request{Tools: r.specs, System: r.system}
	g := gauge{window: info.Window, reply: min(info.MaxTokens, info.Window/4), fixed: base.Tokens()}
	g.scale = r.window.Calibrate(info.Author, g.fixed)
	margin := min(16_384, info.Window/10)
	g.room = int(float64(g.window-g.reply-margin)/g.scale) - g.fixed
	return g
}

// askWithin asks the model, shortening history first if it seems too long, and again
// if the model says that it is.
func (r *run) askWithin(ctx context.Context, adjust func(*llm.Request)) (llm.Message, error) {
	g := r.gauge()
	for overflows := 0; ; overflows++ {
		size := r.window.Measure().Total()
		for size > g.room && r.failedCompactions < maxFailedCompactions {
			if err := r.shrink(ctx, g); err != nil {
				return llm.Message{}, err
			}
			size = r.window.Measure().Total()
		}
		if overflows > 0 && size > g.room {
			return llm.Message{}, cmp.Or[error](r.compactionErr, errNoRoom)
		}
		req := &llm.Request{Tools: r.specs, System: r.system, Messages: r.window.Messages(), Session: string(r.turn.Session), Schema: r.turn.Schema}
		if g.window-int(g.scale*float64(g.fixed+size)) < r.model.Info().MaxTokens {
			req.MaxTokens = g.reply // Some services count the reply's limit against the window.
		}
		req.TryOnce = !r.turn.OutageSince.IsZero()
		adjust(req)
		reply, err := r.ask(ctx, req)
		if llm.KindOf(err) != llm.Overflow {
			return reply, err
		}
		if overflows == maxOverflows {
			return reply, errors.Join(errNoRoom, err)
		}
		g.room = size * 3 / 4
	}
}

// shrink takes one large step, since each costs the provider's cache. A failed
// compaction is no error here: the request may fit after all.
func (r *run) shrink(ctx context.Context, g gauge) error {
	r.window.Compacted = 0
	if r.window.Prune(g.room * 6 / 10) {
		return r.checkpoint(g)
	}
	err := r.compact(ctx, g.room, min(r.KeepRecentTokens, g.room/(4+4*r.failedCompactions)), "")
	if err == nil {
		return r.checkpoint(g)
	}
	r.failedCompactions++
	if !errors.Is(err, history.ErrNothingToFree) {
		r.Log.Warn("cannot compact a conversation", "session", r.turn.Session, "error", err)
		r.compactionErr = errors.Join(turn.Notice(errNoRoom.Explain()+" The summary failed: "+turn.Explain(err)), err)
	}
	return context.Cause(ctx)
}

func (r *run) compact(ctx context.Context, room, keep int, focus string) error {
	model, err := r.UtilityModel(r.turn)
	if err != nil {
		return err
	}
	c := history.Compaction{Model: model, Keep: keep, Allowance: min(max(room/8, 200), 4096), Focus: focus}
	if len(r.BeforeSummary) > 0 {
		c.Before = func() {
			for _, hook := range r.BeforeSummary {
				if err := hook(ctx, r.turn); err != nil {
					r.Log.Warn("cannot save facts before a compaction", "session", r.turn.Session, "error", err)
				}
			}
		}
	}
	for _, tell := range r.Compacting {
		tell(r.turn, false)
		defer tell(r.turn, true)
	}
	return c.Compact(ctx, &r.window)
}

func (r *run) checkpoint(g gauge) error {
	w := &r.window
	w.Through, w.Scale, w.Run, w.RunStart = w.Entries[len(w.Entries)-1].ID, g.scale, r.turn.Claim.Run, 0
	if journal := r.journal(); len(journal) > 0 {
		w.RunStart = journal[0].ID
	}
	return r.DB.Advance(r.turn.Claim, func(tx *store.Tx) error { return tx.AddCheckpoint(r.turn.Claim.Conversation, w.Checkpoint) })
}

// checkFits refuses a message that no compaction could make room for, before it
// becomes history.
func (r *run) checkFits(m llm.Message) error {
	g := r.gauge()
	// A window too small for any message is the model's fault, and its provider says so.
	if need := int(g.scale * float64(g.fixed+m.Tokens())); need > g.window*9/10 && g.room > 0 {
		return turn.Notice(fmt.Sprintf("That message takes about %d tokens, my instructions and tools %d, and the model's window is %d. Put the text in a file in the workspace and ask me to read it, or choose a larger model.",
			need-int(g.scale*float64(g.fixed)), int(g.scale*float64(g.fixed)), g.window))
	}
	return nil
}
