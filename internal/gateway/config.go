package gateway

import (
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// Config configures the HTTP server.
type Config struct {
	Mode string `json:"mode" enum:"local"`
	Port int    `json:"port" min:"0" max:"65535"`
	Bind string `json:"bind" enum:"loopback,lan"`
	Auth struct {
		Mode  string         `json:"mode" enum:"token"`
		Token setting.Secret `json:"token"`
	} `json:"auth"`
	HTTP struct {
		Endpoints struct {
			ChatCompletions struct {
				Enabled bool `json:"enabled"`
			} `json:"chatCompletions"`
			Responses struct {
				Enabled bool `json:"enabled"`
			} `json:"responses"`
		} `json:"endpoints"`
	} `json:"http"`
	ControlUI struct {
		// AllowedOrigins are the pages, besides the gateway's own, that may open a socket.
		AllowedOrigins []string `json:"allowedOrigins"`
	} `json:"controlUi"`
	TLS struct {
		Enabled  bool   `json:"enabled"`
		CertPath string `json:"certPath"`
		KeyPath  string `json:"keyPath"`
	} `json:"tls"`
	// PublicOrigin is where phones reach the gateway, and what links start with.
	PublicOrigin Origin `json:"publicOrigin"`
	// TrustedProxies are the peers whose plain HTTP is taken: proxies that add TLS, and networks that encrypt.
	TrustedProxies  []netguard.AddressRange `json:"trustedProxies"`
	ACME            ACME                    `json:"acme"`
	Nodes           machine.Config          `json:"nodes"`
	ShutdownSeconds int                     `json:"shutdownSeconds" min:"0"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Port, c.Bind, c.ShutdownSeconds = 18789, "loopback", 20
	c.HTTP.Endpoints.ChatCompletions.Enabled, c.HTTP.Endpoints.Responses.Enabled = true, true
}

// Token returns the token that API clients need: the configured one, or else that of the home folder.
func (c *Config) Token(dir string) (string, error) {
	if c.Auth.Token != "" {
		return string(c.Auth.Token), nil
	}
	return home.Token(dir)
}

// Interface returns the address to listen on, which is empty for all.
func (c *Config) Interface() string {
	if c.Bind == "lan" {
		return ""
	}
	return loopback
}
