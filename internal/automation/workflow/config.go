package workflow

// Config configures named routines.
type Config struct {
	Enabled           bool `json:"enabled"`
	MaxConcurrentRuns int  `json:"maxConcurrentRuns" min:"1"`
	MaxStepsPerRun    int  `json:"maxStepsPerRun" min:"1"`
	MaxDepth          int  `json:"maxDepth" min:"1" max:"5"`
}

// SetDefaults implements [setting.Defaulter].
func (w *Config) SetDefaults() {
	*w = Config{Enabled: true, MaxConcurrentRuns: 16, MaxStepsPerRun: 1000, MaxDepth: 2}
}
