package config

// Web configures the web tools.
type Web struct{}

// Browser configures the browser.
type Browser struct{}
