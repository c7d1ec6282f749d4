package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// Compact summarizes a conversation's older history on request.
func (a *Agent) Compact(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
	ctx, cancel := a.withTimeout(ctx, t)
	defer cancel()
	r, err := a.open(t)
	if err != nil {
		return turn.Outcome{}, err
	}
	text, err := r.compactNow(ctx)
	return turn.Outcome{Text: text}, err
}

// ShowContext reports what fills the model's window.
func (a *Agent) ShowContext(t *turn.Turn) (turn.Outcome, error) {
	r, err := a.open(t)
	if err != nil {
		return turn.Outcome{}, err
	}
	return turn.Outcome{Text: r.describeContext(r.gauge())}, nil
}

func (r *run) compactNow(ctx context.Context) (string, error) {
	g := r.gauge()
	before := r.window.Measure().Total()
	if r.window.Run == r.turn.Claim.Run {
		before = r.window.Compacted // It was done just before a restart.
	} else if err := r.compact(ctx, g.room, min(r.KeepRecentTokens, before/4), r.turn.Text); errors.Is(err, history.ErrNothingToFree) {
		return "This conversation is too short to compact.", nil
	} else if err != nil {
		return "", err
	} else if err := r.checkpoint(g); err != nil {
		return "", err
	}
	return fmt.Sprintf("Compacted from about %.0f to %.0f tokens. Nothing was deleted.", g.scale*float64(g.fixed+before), g.scale*float64(g.fixed+r.window.Measure().Total())), nil
}

func (r *run) describeContext(g gauge) string {
	m, system := r.window.Measure(), llm.EstimateTokens(r.system)
	total := g.scale * float64(g.fixed+m.Total())
	var text strings.Builder
	fmt.Fprintf(&text, "%s: about %.0f of %d tokens (%.0f%%)\n\n", r.turn.Answerer.Ref(), total, g.window, 100*total/float64(g.window))
	for _, part := range []struct {
		name   string
		tokens int
	}{
		{"Tools", g.fixed - system}, {"Instructions", system}, {"Summary", m.Summary},
		{"Your messages", m.User}, {"My replies", m.Assistant}, {"Tool results", m.Tool},
	} {
		fmt.Fprintf(&text, "- %s: %.0f\n", part.name, g.scale*float64(part.tokens))
	}
	fmt.Fprintf(&text, "\nHistory is shortened at %.0f tokens, or when you send /compact.", g.scale*float64(g.fixed+g.room))
	return text.String()
}
