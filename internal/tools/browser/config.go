package browser

// Config configures the browser.
type Config struct {
	Enabled         bool   `json:"enabled"`
	ExecutablePath  string `json:"executablePath"`
	Headless        bool   `json:"headless"`
	NoSandbox       bool   `json:"noSandbox"`
	EvaluateEnabled bool   `json:"evaluateEnabled"`
	TimeoutSeconds  int    `json:"timeoutSeconds" min:"1" max:"300"`
	IdleMinutes     int    `json:"idleMinutes" min:"1" max:"10080"`
	Control         struct {
		Enabled bool `json:"enabled"`
	} `json:"control"`
}

// SetDefaults implements [setting.Defaulter].
func (b *Config) SetDefaults() {
	b.Enabled, b.Headless, b.EvaluateEnabled, b.TimeoutSeconds, b.IdleMinutes = true, true, true, 30, 10
}
