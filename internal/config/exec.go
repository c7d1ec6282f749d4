package config

// Exec configures shell commands.
type Exec struct {
	TimeoutSec int `json:"timeoutSec" min:"1"`
}

func (e *Exec) defaults() { e.TimeoutSec = 1800 }
