package config

// MemorySearch configures memory.
type MemorySearch struct{}
