package config

// Skills configures skills.
type Skills struct{}
