package config

// LocalModel configures a model server that Chela runs as its child.
type LocalModel struct{}
