package memory

import (
	"errors"

	"github.com/chela-agent/chela/internal/base/setting"
)

// Config configures memory.
type Config struct {
	Enabled bool `json:"enabled"`
	// Recall puts what clearly matters to a message beside it, unasked.
	Recall bool `json:"recall"`
	// Builtin is the model that serves embeddings if no provider is named.
	Builtin struct {
		// Offer lets Chela ask the owner, once, whether to fetch it.
		Offer bool `json:"offer"`
		// Mirror is an address that has each of its files under its own name.
		Mirror string `json:"mirror" format:"url"`
		// KeepAliveMinutes is how long it stays in memory after its last use.
		KeepAliveMinutes int `json:"keepAliveMinutes" min:"1" max:"525600"`
	} `json:"builtin"`
	// Provider serves embeddings in place of the built-in model.
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Remote   struct {
		BaseURL string         `json:"baseUrl" format:"url"`
		APIKey  setting.Secret `json:"apiKey"`
	} `json:"remote"`
	Sources  []string `json:"sources" enum:"memory,sessions"`
	Chunking struct {
		Tokens  int `json:"tokens" min:"16" max:"8000"`
		Overlap int `json:"overlap" min:"0"`
	} `json:"chunking"`
	Cache struct {
		MaxEntries int `json:"maxEntries" min:"0"`
	} `json:"cache"`
	Query struct {
		MaxResults int     `json:"maxResults" min:"1" max:"50"`
		MinScore   float64 `json:"minScore" min:"0" max:"1"`
		Hybrid     Hybrid  `json:"hybrid"`
	} `json:"query"`
}

const defaultChunkTokens = 100

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Enabled, c.Recall, c.Builtin.Offer, c.Sources = true, true, true, []string{"memory", "sessions"}
	c.Chunking.Tokens, c.Chunking.Overlap, c.Cache.MaxEntries = defaultChunkTokens, 20, 256
	c.Query.MaxResults, c.Query.MinScore = 12, 0.05
	c.Builtin.KeepAliveMinutes = 15
	h := &c.Query.Hybrid
	h.VectorWeight, h.TextWeight, h.MMR.Lambda, h.TemporalDecay.HalfLifeDays = 0.7, 0.3, 0.7, 30
}

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	if c.Provider == "gemini" {
		// This is OpenClaw's name for the provider.
		c.Provider = "google"
	}
	if c.Model == "" {
		c.Model = defaultEmbeddingModels[c.Provider]
	}
	if c.Chunking.Tokens == defaultChunkTokens {
		// An overlap that is given alone gets passages that are long enough for it.
		c.Chunking.Tokens = max(defaultChunkTokens, 2*c.Chunking.Overlap)
	}
	switch {
	case c.Provider == "" && (c.Model != "" || c.Remote.BaseURL != ""):
		return errors.New(`embeddings need a provider; set it, to "openai" for any OpenAI-compatible server`)
	case c.Provider != "" && c.Model == "":
		return errors.New("this provider has no default embedding model; set model")
	case c.Chunking.Overlap > c.Chunking.Tokens/2:
		return errors.New("chunking.overlap is more than half of chunking.tokens; lower it")
	case c.Query.Hybrid.VectorWeight+c.Query.Hybrid.TextWeight == 0:
		return errors.New("query.hybrid.vectorWeight and textWeight are both 0; raise one")
	}
	return nil
}

// WantsBuiltin reports whether the built-in model is used once it has been fetched.
func (c Config) WantsBuiltin() bool {
	return c.Enabled && c.Provider == "" && c.Query.Hybrid.VectorWeight > 0
}

// Hybrid says how passages are ranked.
type Hybrid struct {
	VectorWeight float64 `json:"vectorWeight" min:"0"`
	TextWeight   float64 `json:"textWeight" min:"0"`
	MMR          struct {
		Enabled bool    `json:"enabled"`
		Lambda  float64 `json:"lambda" min:"0" max:"1"`
	} `json:"mmr"`
	TemporalDecay struct {
		Enabled      bool    `json:"enabled"`
		HalfLifeDays float64 `json:"halfLifeDays" min:"1"`
	} `json:"temporalDecay"`
}

var defaultEmbeddingModels = map[string]string{
	"openai": "text-embedding-3-small", "google": "gemini-embedding-001", "mistral": "mistral-embed", "ollama": "nomic-embed-text",
}

func (c Config) ranking() Ranking {
	h := c.Query.Hybrid
	r := Ranking{MaxResults: c.Query.MaxResults, MinScore: c.Query.MinScore, VectorWeight: h.VectorWeight, TextWeight: h.TextWeight}
	if h.MMR.Enabled {
		r.Diversity = 1 - h.MMR.Lambda
	}
	if h.TemporalDecay.Enabled {
		r.HalfLifeDays = h.TemporalDecay.HalfLifeDays
	}
	return r
}
