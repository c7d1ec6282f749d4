package config

// Models describes where models are served.
type Models struct {
	Providers map[string]Provider `json:"providers"`
}

// A Provider is a service that serves models. Fields left empty take the values of
// the built-in provider of the same name.
type Provider struct {
	API     string            `json:"api" enum:"openai-completions"`
	BaseURL string            `json:"baseUrl" format:"url"`
	APIKey  Secret            `json:"apiKey"`
	Headers map[string]Secret `json:"headers"`
	Models  []Model           `json:"models"`
}

// A Model is what the config knows about one model of a provider.
type Model struct {
	ID            string `json:"id"`
	Name          string `json:"name"`
	ContextWindow int    `json:"contextWindow" min:"0"`
	MaxTokens     int    `json:"maxTokens" min:"0"`
	Cost          *Cost  `json:"cost"`
}

// ModelDefaults holds the keys of agents.defaults that choose models.
type ModelDefaults struct {
	Model ModelChoice `json:"model"`
	// UtilityModel writes summaries and does background work.
	UtilityModel ModelChoice `json:"utilityModel"`
}

// A ModelChoice is "provider/model", or an object that adds fallbacks.
type ModelChoice struct {
	Primary   string   `json:"primary"`
	Fallbacks []string `json:"fallbacks"`
}

func (*ModelChoice) shorthand() string { return "primary" }
