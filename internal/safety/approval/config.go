package approval

// Config configures questions to the owner.
type Config struct {
	TimeoutMinutes int `json:"timeoutMinutes" min:"1" max:"525600"`
}

// SetDefaults implements [setting.Defaulter].
func (a *Config) SetDefaults() { a.TimeoutMinutes = 30 }
