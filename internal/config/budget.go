package config

// Cost is a model's price, in dollars for a million tokens.
type Cost struct {
	Input      float64 `json:"input" min:"0"`
	Output     float64 `json:"output" min:"0"`
	CacheRead  float64 `json:"cacheRead" min:"0"`
	CacheWrite float64 `json:"cacheWrite" min:"0"`
}
