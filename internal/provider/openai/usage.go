package openai

import (
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
	Details          struct {
		Cached  int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`

	// The rest is OpenRouter's. Other services give these names other shapes.
	Cost        codec.Raw `json:"cost"`
	CostDetails codec.Raw `json:"cost_details"`
	OwnKey      bool      `json:"is_byok"`
}

func (u *usage) tokens() llm.Usage {
	return llm.Usage{
		Input: max(u.PromptTokens-u.Details.Cached-u.Details.Written, 0),
		// xAI and Google count reasoning only in the total.
		Output:    max(u.CompletionTokens, u.TotalTokens-u.PromptTokens),
		CacheRead: u.Details.Cached, CacheWrite: u.Details.Written,
	}
}

// dollars returns what OpenRouter says that the call cost, or nil if it does not say.
func (u *usage) dollars() *float64 {
	var cost *float64
	if codec.Unmarshal(u.Cost, &cost) != nil || cost == nil || *cost < 0 {
		return nil
	}
	if !u.OwnKey {
		return cost
	}
	// With the owner's own key at the vendor, the cost is only OpenRouter's fee.
	var details struct {
		Upstream *float64 `json:"upstream_inference_cost"`
	}
	if codec.Unmarshal(u.CostDetails, &details) != nil || details.Upstream == nil {
		return nil
	}
	return new(*cost + *details.Upstream)
}
