package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Warm sends a model the request that a turn would begin with, and asks for one token.
// A server on this machine then has the model loaded, and all but the newest message in
// its prompt cache. The turn needs no claim, because nothing is added to its history.
func (a *Agent) Warm(ctx context.Context, t *turn.Turn, model llm.Model) error {
	t.AnswerWith(model.Info())
	r := &run{Agent: a, turn: t, model: model, system: a.Prompt.System(t), specs: a.Tools.Specs(t)}
	conversation, err := a.DB.CurrentConversation(t.Session)
	if err == nil {
		err = r.loadWindow(turn.Claim{Conversation: conversation.ID})
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("read the conversation: %w", err)
	}
	var messages []llm.Message
	// The turn will shorten a history that does not fit, so caching it would be no use.
	if r.window.Measure().Total() <= r.gauge().room {
		messages = r.window.Messages()
	}
	messages = history.Repair(append(messages, r.userMessage(&t.Request)))
	req := &llm.Request{Tools: r.specs, System: r.system, Messages: messages, Session: string(t.Session), MaxTokens: 1}
	_, err = model.Generate(ctx, req, func(llm.Delta) {})
	return err
}
