package budget

// Config caps what model calls may use. Zero means no cap.
type Config struct {
	DailyUSD   float64 `json:"dailyUsd" min:"0"`
	MonthlyUSD float64 `json:"monthlyUsd" min:"0"`
	// DailyTokens caps remote models whose price is unknown.
	DailyTokens int `json:"dailyTokens" min:"0"`
}

// SetDefaults implements [setting.Defaulter].
func (b *Config) SetDefaults() { b.DailyUSD, b.DailyTokens = 10, 3_000_000 }

// Cost is a model's price, in dollars for a million tokens.
type Cost struct {
	Input      float64 `json:"input" min:"0"`
	Output     float64 `json:"output" min:"0"`
	CacheRead  float64 `json:"cacheRead" min:"0"`
	CacheWrite float64 `json:"cacheWrite" min:"0"`
}
