package config

// Backend says where files are kept.
type Backend struct{}

// Canvas configures the server of pages that the agent writes.
type Canvas struct{}
