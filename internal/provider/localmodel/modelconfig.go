package localmodel

import (
	"cmp"

	"github.com/chela-agent/chela/internal/base/codec"
)

// convertible lists the architectures of chat models that Ollama [Version] converts
// from safetensors. The versions up to 0.33 add none.
var convertible = []string{
	"CohereForCausalLM", "DeepseekOCRForCausalLM", "DeepseekV3ForCausalLM",
	"Gemma2ForCausalLM", "Gemma3ForCausalLM", "Gemma3ForConditionalGeneration", "Gemma3nForConditionalGeneration",
	"Gemma4ForCausalLM", "Gemma4ForConditionalGeneration", "GemmaForCausalLM",
	"Glm4MoeLiteForCausalLM", "GlmOcrForConditionalGeneration", "GptOssForCausalLM", "LagunaForCausalLM",
	"Lfm2ForCausalLM", "Lfm2MoeForCausalLM", "Lfm2VlForConditionalGeneration",
	"Llama4ForConditionalGeneration", "LlamaForCausalLM",
	"Ministral3ForCausalLM", "Mistral3ForConditionalGeneration", "MixtralForCausalLM", "MllamaForConditionalGeneration",
	"NemotronHForCausalLM", "NemotronH_Nano_Omni_Reasoning_V3", "NemotronH_Nano_VL_V2",
	"Olmo3ForCausalLM", "Phi3ForCausalLM", "Qwen2ForCausalLM", "Qwen2_5_VLForConditionalGeneration",
	"Qwen3NextForCausalLM", "Qwen3VLForConditionalGeneration", "Qwen3VLMoeForConditionalGeneration",
	"Qwen3_5ForConditionalGeneration", "Qwen3_5MoeForConditionalGeneration",
}

// A modelConfig is the config.json of a repository.
type modelConfig struct {
	Architectures []string  `json:"architectures"`
	Type          string    `json:"dtype"`
	TorchType     string    `json:"torch_dtype"`
	Quantized     codec.Raw `json:"quantization_config"`
	// Text holds the fields below for a model that also sees or hears.
	Text *modelConfig `json:"text_config"`

	MaxWindow  int      `json:"max_position_embeddings"`
	Layers     int64    `json:"num_hidden_layers"`
	LayerTypes []string `json:"layer_types"`
	// LayerPattern is how another family says that only some layers have attention.
	LayerPattern string `json:"hybrid_override_pattern"`
	Width        int64  `json:"hidden_size"`
	// The counts of heads are lists in a few models.
	Heads     codec.Raw `json:"num_attention_heads"`
	KeyHeads  codec.Raw `json:"num_key_value_heads"`
	HeadWidth int64     `json:"head_dim"`
	// Sliding and Latent are set where the cache is smaller than the heads suggest.
	Sliding int64 `json:"sliding_window"`
	Latent  int64 `json:"kv_lora_rank"`
}

func (c *modelConfig) architecture() string {
	if len(c.Architectures) == 0 {
		return "unknown"
	}
	return c.Architectures[0]
}

func (c *modelConfig) text() *modelConfig { return cmp.Or(c.Text, c) }

func (c *modelConfig) isFloat32() bool { return cmp.Or(c.Type, c.TorchType) == "float32" }

// quantization returns the type to quantize to, or "" for weights that already are.
// Q8_0 halves the memory that a CPU has to read for each token, and unlike the 4-bit
// types it costs a small model almost nothing in quality.
func (c *modelConfig) quantization() string {
	if c.Quantized.Kind() == '{' {
		return ""
	}
	return "q8_0"
}

// cachePerToken returns the bytes that each token of context takes in memory: a key
// and a value of 16-bit numbers for each head of each layer with full attention. It
// errs on the low side, since a model may be refused for it.
func (c *modelConfig) cachePerToken() int64 {
	c = c.text()
	var layers, heads, keyHeads int64
	for _, kind := range c.LayerTypes {
		if kind == "full_attention" {
			layers++
		}
	}
	if len(c.LayerTypes) == 0 && c.Sliding == 0 && c.LayerPattern == "" {
		layers = c.Layers
	}
	if c.Latent > 0 || codec.Unmarshal(c.Heads, &heads) != nil || codec.Unmarshal(c.KeyHeads, &keyHeads) != nil || heads <= 0 {
		return 0
	}
	return 2 * 2 * layers * keyHeads * cmp.Or(c.HeadWidth, c.Width/heads)
}
