package chatgpt

import (
	"net/http"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
)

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

// Account returns the sign-in of a home folder.
func (c Config) Account(home string, client *http.Client, secrets *secret.Redactor) *Account {
	return &Account{Home: home, HTTP: client, Secrets: secrets, AuthURL: strings.TrimRight(c.AuthURL, "/"), APIURL: strings.TrimRight(c.APIURL, "/")}
}
