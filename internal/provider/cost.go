package provider

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/anthropic"
	"github.com/chela-agent/chela/internal/provider/gemini"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/provider/wire"
)

const openRouterURL = "https://openrouter.ai/"

// metered returns the model behind the meter, which reserves for the longest reply that it is
// shown. That is the limit that is sent, or the whole window if none is.
func (m *model) metered(e *wire.Endpoint) llm.Model {
	inner := m.open(e)
	if sendsLimit(e) {
		return m.registry.Meter(inner)
	}
	return withoutLimit{m.registry.Meter(unlimited{inner})}
}

func sendsLimit(e *wire.Endpoint) bool {
	always := slices.Contains([]string{anthropic.API, gemini.API, ollama.API}, e.Model.API)
	return always || !e.Quirks.Has(wire.NoMaxTokens) && !e.Model.Subscription
}

// unlimited describes a model whose reply only the window ends.
type unlimited struct{ llm.Model }

func (u unlimited) Info() llm.Info {
	info := u.Model.Info()
	info.MaxTokens = max(info.MaxTokens, info.Window)
	return info
}

// withoutLimit drops a request's own limit, which will not be sent.
type withoutLimit struct{ llm.Model }

func (w withoutLimit) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	open := *req
	open.MaxTokens = 0
	return w.Model.Generate(ctx, &open, stream)
}

// saysLongestReply matches how services state the highest limit that they take.
var saysLongestReply = lazy.Regexp(`(?is)max_?(?:completion_|output_)?tokens.*?(?:supports at most|less than or equal to|(?:is|should be) \[1,) \W?(\d+)`)

// longestReplyIn returns the limit on a reply that a refusal asks for, or zero.
func longestReplyIn(refusal *llm.Error) int {
	match := saysLongestReply().FindStringSubmatch(refusal.Detail)
	if refusal.Kind != llm.BadRequest || match == nil {
		return 0
	}
	longest, err := strconv.Atoi(match[1])
	if err != nil {
		return 0
	}
	return longest
}

// capPrice holds OpenRouter to the price that the budget assumes for a model with no known one.
func (m *model) capPrice() {
	if strings.HasPrefix(m.endpoint.BaseURL, openRouterURL) && !m.settings.Priced && m.registry.MaxPrice != nil {
		m.endpoint.MaxPrice = m.registry.MaxPrice(m.endpoint.Model.Model)
	}
}

// explainMaxPrice adds the fix to the refusal of a model that costs more than was assumed.
func explainMaxPrice(refusal *llm.Error, e *wire.Endpoint) {
	said := strings.ReplaceAll(strings.ToLower(refusal.Detail), "_", " ")
	if e.MaxPrice == (wire.MaxPrice{}) || !strings.Contains(said, "max price") {
		return
	}
	refusal.Advice = fmt.Sprintf("%s costs more than the $%g in and $%g out for a million tokens that the budget assumes. Give its price as cost in models.providers.%s.models.",
		e.Model.Ref(), e.MaxPrice.Prompt, e.MaxPrice.Completion, e.Model.Provider)
}
