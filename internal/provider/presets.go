package provider

import (
	"context"
	"regexp"
	"slices"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/anthropic"
	"github.com/chela-agent/chela/internal/provider/bedrock"
	"github.com/chela-agent/chela/internal/provider/gemini"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/provider/openai"
	"github.com/chela-agent/chela/internal/provider/responses"
	"github.com/chela-agent/chela/internal/provider/wire"
)

type protocol struct {
	open   func(*wire.Endpoint) llm.Model
	quirks wire.Quirk
}

var protocols = map[string]protocol{
	openai.API:      {openai.New, wire.NoToolImages},
	openai.AzureAPI: {openai.NewAzure, wire.NoToolImages | wire.CompletionTokens},
	responses.API:   {responses.New, 0},
	anthropic.API:   {anthropic.New, 0},
	gemini.API:      {gemini.New, wire.NoToolImages | wire.PlainSchemas},
	ollama.API:      {ollama.New, wire.NoToolImages},
	bedrock.API:     {bedrock.New, 0},
}

// A describer asks a server how it serves a model. A window of zero is unknown.
type describer func(context.Context, *wire.Endpoint) (llm.Info, error)

// A preset is a provider that needs no config. Its protocol is Chat Completions
// unless it names another.
type preset struct {
	name, api, baseURL string
	// keyVar holds the key. With an S after it, it holds several.
	keyVar       string
	defaultModel string
	quirks       wire.Quirk
	describe     describer
}

// presets are in the order in which set-up prefers them.
var presets = []preset{
	{name: "anthropic", api: anthropic.API, baseURL: "https://api.anthropic.com", keyVar: "ANTHROPIC_API_KEY", defaultModel: "claude-sonnet-5-5"},
	{name: "openai", api: responses.API, baseURL: "https://api.openai.com/v1", keyVar: "OPENAI_API_KEY", defaultModel: "gpt-5.4-mini"},
	// Only v1beta serves the previews and the "latest" names.
	{name: "google", api: gemini.API, baseURL: "https://generativelanguage.googleapis.com/v1beta", keyVar: "GEMINI_API_KEY", defaultModel: "gemini-flash-latest"},
	{name: "openrouter", baseURL: "https://openrouter.ai/api/v1", keyVar: "OPENROUTER_API_KEY", defaultModel: "openrouter/auto"},
	{name: "xai", baseURL: "https://api.x.ai/v1", keyVar: "XAI_API_KEY", defaultModel: "grok-4.3"},
	{name: "mistral", baseURL: "https://api.mistral.ai/v1", keyVar: "MISTRAL_API_KEY", defaultModel: "mistral-large-latest", quirks: wire.ShortIDs | wire.NoStreamOptions},
	{name: "deepseek", baseURL: "https://api.deepseek.com/v1", keyVar: "DEEPSEEK_API_KEY", defaultModel: "deepseek-flash", quirks: wire.ReasoningField | wire.NoSchema},
	{name: "qwen", baseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", keyVar: "DASHSCOPE_API_KEY", defaultModel: "qwen3.8-flash"},
	{name: "groq", baseURL: "https://api.groq.com/openai/v1", keyVar: "GROQ_API_KEY", defaultModel: "openai/gpt-oss-120b"},
	{name: "together", baseURL: "https://api.together.xyz/v1", keyVar: "TOGETHER_API_KEY", defaultModel: "zai-org/GLM-5.3-Flash"},
	{name: "amazon-bedrock", api: bedrock.API, keyVar: "AWS_BEARER_TOKEN_BEDROCK", defaultModel: "global.anthropic.claude-sonnet-4-6"},
	{name: "azure", api: openai.AzureAPI, keyVar: "AZURE_OPENAI_API_KEY"},
	{name: "ollama", api: ollama.API},
	{name: "llamacpp", baseURL: "http://127.0.0.1:8080/v1", describe: openai.DescribeLlamaCpp},
	{name: "lmstudio", baseURL: "http://127.0.0.1:1234/v1", describe: openai.DescribeLMStudio},
	{name: "vllm", baseURL: "http://127.0.0.1:8000/v1", describe: openai.DescribeVLLM},
}

func presetNamed(name string) preset {
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.name == name }); i >= 0 {
		return presets[i]
	}
	return preset{}
}

// A Vendor is a built-in provider that needs nothing but a key.
type Vendor struct{ Name, KeyVar, DefaultModel string }

// Vendors lists them in order of preference.
func Vendors() (vendors []Vendor) {
	for _, p := range presets {
		if p.defaultModel != "" {
			vendors = append(vendors, Vendor{p.name, p.keyVar, p.defaultModel})
		}
	}
	return vendors
}

// A family is what a model's name tells about it, whoever serves it.
type family struct {
	pattern           string
	window, maxTokens int
	// noImages and noReasoning say what the family cannot do.
	noImages, noReasoning bool
	quirks                wire.Quirk
}

// The first match counts. Windows are those that every account gets.
var families = []family{
	{pattern: `claude-3-(5|haiku|opus)`, window: 200_000, maxTokens: 4096, noReasoning: true},
	{pattern: `claude-(3|[a-z]+-4([-.][015])?(-\d{8}|$))`, window: 200_000, maxTokens: 32_000, quirks: wire.BudgetThinking},
	{pattern: `claude-sonnet-5[-.]5`, window: 200_000, maxTokens: 32_000, quirks: wire.BetweenTools},
	{pattern: `claude-(fable|opus-5[-.][56]|sonnet-5[-.]6)`, window: 200_000, maxTokens: 32_000, quirks: wire.AlwaysThinks},
	{pattern: `claude`, window: 200_000, maxTokens: 32_000},
	{pattern: `gpt-oss`, window: 131_072, maxTokens: 16_384, noImages: true},
	{pattern: `gpt-4\.1`, window: 1_000_000, maxTokens: 32_000, noReasoning: true},
	{pattern: `gpt-4o`, window: 128_000, maxTokens: 16_384, noReasoning: true},
	{pattern: `gpt-[5-9].*chat`, window: 128_000, maxTokens: 16_384},
	{pattern: `gpt-[5-9]`, window: 272_000, maxTokens: 32_000},
	{pattern: `(^|/)o[134](-|$)`, window: 200_000, maxTokens: 32_000},
	{pattern: `gemini-2`, window: 1_048_576, maxTokens: 32_000, quirks: wire.PlainSchemas | wire.BudgetThinking},
	{pattern: `gemini`, window: 1_048_576, maxTokens: 32_000, quirks: wire.PlainSchemas | wire.SignedCalls},
	{pattern: `grok-4`, window: 256_000, maxTokens: 32_000},
	{pattern: `deepseek-flash`, window: 1_000_000, maxTokens: 32_000},
	{pattern: `deepseek-(chat|reasoner|v)`, window: 128_000, maxTokens: 8192, noImages: true},
	{pattern: `qwen3?-(plus|max|flash)`, window: 131_072, maxTokens: 8192, noImages: true},
	{pattern: `(mis|mix|minis|magis|codes|devs|pix)tral`, quirks: wire.ShortIDs},
}

// familyOf compiles its patterns as it goes: it runs once a model, and start-up
// should not pay for it.
func familyOf(id string) family {
	for _, f := range families {
		if regexp.MustCompile(`(?i)` + f.pattern).MatchString(id) {
			return f
		}
	}
	return family{}
}
