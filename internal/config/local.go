package config

// LocalModel configures the Ollama that Chela runs as its child, for models named
// "local/NAME".
type LocalModel struct {
	// Model is what set-up offers to download: a name in Ollama's library, or a
	// Hugging Face repository of safetensors as "owner/name".
	Model string `json:"model"`
	// Command is Ollama's path. Empty means that Chela looks for it.
	Command       string `json:"command"`
	ContextWindow int    `json:"contextWindow" min:"2048"`
}

// DefaultLocalModel calls tools well for its size, runs in 8 GB of memory without a
// graphics card, does not think aloud first, and is under the Apache licence.
const DefaultLocalModel = "qwen3:4b-instruct"

func (l *LocalModel) defaults() { l.Model, l.ContextWindow = DefaultLocalModel, 16384 }

// Put sets a provider that was found at run time. It changes no file.
func (m *Models) Put(name string, p Provider) {
	if m.Providers == nil {
		m.Providers = map[string]Provider{}
	}
	m.Providers[name] = p
}
