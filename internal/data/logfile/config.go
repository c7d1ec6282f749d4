package logfile

// Config configures the log.
type Config struct {
	Level string `json:"level" enum:"debug,info,warn,error"`
	// MaxFileBytes is the size at which the log file is set aside, and KeepFiles how many of those stay.
	MaxFileBytes int `json:"maxFileBytes" min:"1000"`
	KeepFiles    int `json:"keepFiles" min:"1" max:"1000"`
}

// SetDefaults implements [setting.Defaulter].
func (l *Config) SetDefaults() { l.Level, l.MaxFileBytes, l.KeepFiles = "info", 10_000_000, 4 }
