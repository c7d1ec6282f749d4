package history

import (
	"cmp"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
)

// A Measure is the size of a window in estimated tokens, by what fills it.
type Measure struct {
	Summary, User, Assistant, Tool int
}

// Total is the size of the whole window.
func (m Measure) Total() int { return m.Summary + m.User + m.Assistant + m.Tool }

// Measure estimates the window's size.
func (w *Window) Measure() (m Measure) {
	for _, entry := range w.shown() {
		switch n := w.tokensOf(entry); {
		case entry.ID == 0:
			m.Summary += n
		case entry.Message.Role == llm.User:
			m.User += n
		case entry.Message.Role == llm.Tool:
			m.Tool += n
		default:
			m.Assistant += n
		}
	}
	return m
}

// Calibrate returns what to multiply estimates by: the size that a model last
// reported for a request, over the estimate of that request. fixed is the estimate
// of the tools and the system prompt.
func (w *Window) Calibrate(model llm.Author, fixed int) float64 {
	scale, estimate := cmp.Or(w.Scale, 1), fixed
	for _, entry := range w.shown() {
		if m := entry.Message; entry.ID > w.Through && m.Author == model && m.Usage.Prompt() > 0 {
			scale = float64(m.Usage.Prompt()) / float64(estimate)
		}
		estimate += w.tokensOf(entry)
	}
	// Outside these bounds, the reported count is more likely wrong than the estimate.
	return min(max(scale, 0.5), 3)
}

func (w *Window) tokensOf(entry store.Entry) int {
	return entry.Message.Tokens() + llm.EstimateTokens(w.recalledWith(entry.ID))
}

func tokens(entries []store.Entry) (n int) {
	for i := range entries {
		n += entries[i].Message.Tokens()
	}
	return n
}
