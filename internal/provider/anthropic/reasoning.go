package anthropic

import (
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// minBudget is the least that the service takes.
const minBudget = 1024

// Reasoning holds the fields that make Claude think, here and on Bedrock.
type Reasoning struct {
	Thinking struct {
		Type   string `json:"type"`
		Budget int    `json:"budget_tokens,omitzero"`
	} `json:"thinking,omitzero"`
	Output struct {
		Effort llm.Level `json:"effort,omitzero"`
		Format struct {
			Type   string    `json:"type"`
			Schema codec.Raw `json:"schema"`
		} `json:"format,omitzero"`
	} `json:"output_config,omitzero"`
}

// On reports whether the model is asked to think, which rules out a temperature.
func (r *Reasoning) On() bool { return r.Thinking.Type != "" && r.Thinking.Type != "disabled" }

// ReasoningFor returns the fields for req's level.
func ReasoningFor(e *wire.Endpoint, req *llm.Request) (r Reasoning) {
	switch budget := req.Think.Budget(e.MaxTokens(req)); {
	case req.Think == llm.ThinkOff && e.Quirks.Has(wire.BetweenTools):
		r.Thinking.Type = "between_tools"
	case req.Think == llm.ThinkOff:
		r.Thinking.Type = "disabled"
	case req.Think == "":
	case !e.Quirks.Has(wire.BudgetThinking):
		r.Thinking.Type, r.Output.Effort = "adaptive", req.Think
		if req.Think == llm.ThinkMinimal {
			r.Output.Effort = llm.ThinkLow
		}
	case budget >= minBudget && !startedWithoutThought(req.Messages):
		r.Thinking.Type, r.Thinking.Budget = "enabled", budget
	}
	return r
}

// startedWithoutThought reports whether the assistant is in the middle of a turn
// whose first step has no signed thought, as when another model took it. A budget
// cannot be switched on there.
func startedWithoutThought(messages []llm.Message) (without bool) {
	for _, m := range slices.Backward(messages) {
		switch m.Role {
		case llm.User:
			return without
		case llm.Assistant:
			without = !slices.ContainsFunc(m.Thoughts, func(t llm.Thought) bool { return t.Signature != "" })
		}
	}
	return without
}
