package chatgpt

// Config has the addresses of Sign in with ChatGPT.
type Config struct {
	// AuthURL is the authorization server, and the issuer of its ID tokens.
	AuthURL string `json:"authUrl" format:"url"`
	APIURL  string `json:"apiUrl" format:"url"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.AuthURL, c.APIURL = "https://auth.openai.com", "https://api.openai.com/v1"
}
