package web

import (
	"github.com/chela-agent/chela/internal/base/setting"
)

// Config configures the web tools.
type Config struct {
	Fetch  FetchConfig  `json:"fetch"`
	Search SearchConfig `json:"search"`
}

// FetchConfig configures web_fetch.
type FetchConfig struct {
	Enabled          bool   `json:"enabled"`
	MaxChars         int    `json:"maxChars" min:"100"`
	MaxResponseBytes int    `json:"maxResponseBytes" min:"1000" max:"1e8"`
	MaxRedirects     int    `json:"maxRedirects" min:"0" max:"20"`
	TimeoutSeconds   int    `json:"timeoutSeconds" min:"1" max:"3600"`
	CacheTTLMinutes  int    `json:"cacheTtlMinutes" min:"0" max:"1440"`
	UserAgent        string `json:"userAgent"`
	Readability      bool   `json:"readability"`
}

// SetDefaults implements [setting.Defaulter].
func (f *FetchConfig) SetDefaults() {
	*f = FetchConfig{
		Enabled: true, MaxChars: 50_000, MaxResponseBytes: 10_000_000, MaxRedirects: 10, TimeoutSeconds: 30,
		CacheTTLMinutes: 15, UserAgent: "Mozilla/5.0 (compatible; Chela)", Readability: true,
	}
}

// SearchConfig configures web_search. Its own key and address are Brave's.
type SearchConfig struct {
	SearchService
	Enabled bool `json:"enabled"`
	// Provider is asked first, and alone unless Fallback is set.
	Provider        string        `json:"provider" enum:"brave,tavily,perplexity,searxng,duckduckgo,grok"`
	Fallback        bool          `json:"fallback"`
	MaxResults      int           `json:"maxResults" min:"1" max:"10"`
	TimeoutSeconds  int           `json:"timeoutSeconds" min:"1" max:"3600"`
	CacheTTLMinutes int           `json:"cacheTtlMinutes" min:"0" max:"1440"`
	Tavily          SearchService `json:"tavily"`
	Perplexity      SearchModel   `json:"perplexity"`
	Grok            SearchModel   `json:"grok"`
	SearXNG         SearchAddress `json:"searxng"`
	DuckDuckGo      SearchAddress `json:"duckduckgo"`
}

// SetDefaults implements [setting.Defaulter].
func (s *SearchConfig) SetDefaults() {
	s.Enabled, s.Fallback, s.MaxResults, s.TimeoutSeconds, s.CacheTTLMinutes = true, true, 5, 30, 15
}

// A SearchAddress says where a search service is.
type SearchAddress struct {
	BaseURL string `json:"baseUrl" format:"url"`
}

// A SearchService is one that needs a key.
type SearchService struct {
	SearchAddress
	APIKey setting.Secret `json:"apiKey"`
}

// A SearchModel is a service in which a model does the searching.
type SearchModel struct {
	SearchService
	Model string `json:"model"`
}
