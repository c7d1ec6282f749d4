package delegate

// Limits bound all delegation.
type Limits struct {
	// MaxConcurrent is how many a session may have at work, descendants included.
	MaxConcurrent     int    `json:"maxConcurrent" min:"1"`
	MaxPerTurn        int    `json:"maxPerTurn" min:"1"`
	MaxSpawnDepth     int    `json:"maxSpawnDepth" min:"1" max:"5"`
	Model             string `json:"model"`
	RunTimeoutSeconds int    `json:"runTimeoutSeconds" min:"0"`
}

// SetDefaults implements [setting.Defaulter].
func (s *Limits) SetDefaults() { s.MaxConcurrent, s.MaxPerTurn, s.MaxSpawnDepth = 8, 50, 1 }

// A TypeConfig is a kind of helper that the `task` tool can start.
type TypeConfig struct {
	Description  string   `json:"description"`
	SystemPrompt string   `json:"systemPrompt"`
	Tools        []string `json:"tools"`
	Model        string   `json:"model"`
	Output       string   `json:"output" enum:"caller,main_agent,channel"`
}
