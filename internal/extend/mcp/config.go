package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/tool"
)

// Config configures the Model Context Protocol.
type Config struct {
	Servers ServerConfigs `json:"servers"`
}

// ServerConfigs are by name.
type ServerConfigs map[string]ServerConfig

// Validate implements [setting.Validator].
func (s *ServerConfigs) Validate() error {
	taken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(*s)) {
		prefix := strings.ToLower(tool.MCPName(name, ""))
		if len(name) > 35 || prefix == tool.MCPName("", "") || strings.ContainsAny(name, "*:") {
			return fmt.Errorf("%q cannot name a server; use up to 35 letters, digits and hyphens", name)
		}
		if other, ok := taken[prefix]; ok {
			return fmt.Errorf("the tools of %q and %q would have the same names; rename one", other, name)
		}
		taken[prefix] = name
	}
	return nil
}

// A ServerConfig is a program to start or an address to call.
type ServerConfig struct {
	Enabled bool                      `json:"enabled"`
	Command string                    `json:"command"`
	Args    []string                  `json:"args"`
	Env     map[string]setting.Secret `json:"env" secrets:"some"`
	Cwd     string                    `json:"cwd"`

	URL       string                    `json:"url" format:"url"`
	Transport string                    `json:"transport" enum:"stdio,streamable-http,sse"`
	Headers   map[string]setting.Secret `json:"headers" secrets:"some"`
	// Auth changes nothing: a login is used wherever there is one.
	Auth  string `json:"auth" enum:"oauth"`
	OAuth struct {
		Scope             string         `json:"scope"`
		RedirectURL       string         `json:"redirectUrl" format:"url"`
		ClientID          string         `json:"clientId"`
		ClientSecret      setting.Secret `json:"clientSecret"`
		ClientMetadataURL string         `json:"clientMetadataUrl" format:"url"`
	} `json:"oauth"`

	ConnectionTimeoutMs int `json:"connectionTimeoutMs" min:"1" max:"3.6e6"`
	RequestTimeoutMs    int `json:"requestTimeoutMs" min:"1" max:"8.64e7"`
	ToolFilter          struct {
		Include []string `json:"include"`
		Exclude []string `json:"exclude"`
	} `json:"toolFilter"`
	OnDemand   bool   `json:"onDemand"`
	Untrusted  bool   `json:"untrusted"`
	TrustHints bool   `json:"trustHints"`
	Approval   string `json:"approval" enum:"afterUntrusted,always,never"`

	// The spellings of other apps, which [Config.With] folds into the above.
	Type      string `json:"type" enum:"stdio,http,streamable-http,streamableHttp,sse"`
	ServerURL string `json:"serverUrl" format:"url"`
	HTTPURL   string `json:"httpUrl" format:"url"`
	Disabled  bool   `json:"disabled"`
	// Timeout is seconds in some apps and milliseconds in others.
	Timeout int `json:"timeout" min:"1" max:"8.64e7"`
	// What other apps keep with a server, and Chela passes over.
	Description string   `json:"description"`
	AutoApprove []string `json:"autoApprove"`
	AlwaysAllow []string `json:"alwaysAllow"`
}

// SetDefaults implements [setting.Defaulter].
func (s *ServerConfig) SetDefaults() {
	s.Enabled, s.OnDemand, s.Untrusted, s.Approval = true, true, true, "afterUntrusted"
	s.ConnectionTimeoutMs, s.RequestTimeoutMs = 60_000, 60_000
}

// Validate implements [setting.Validator].
func (s *ServerConfig) Validate() error {
	f := s.folded()
	switch {
	case f.Command == "" && f.URL == "" && !f.Enabled:
	case (f.Command == "") == (f.URL == ""):
		return errors.New("a server needs either a command to start or a url to call, and not both")
	case f.Transport != "" && (f.Transport == "stdio") != (f.Command != ""):
		return fmt.Errorf("the transport %s does not fit: stdio goes with a command, and the others with a url", f.Transport)
	}
	return nil
}

func (s *ServerConfig) folded() ServerConfig {
	f := *s
	f.URL, f.Enabled, f.Transport = cmp.Or(s.URL, s.ServerURL, s.HTTPURL), s.Enabled && !s.Disabled, cmp.Or(s.Transport, s.Type)
	if f.Transport == "http" || f.Transport == "streamableHttp" {
		f.Transport = "streamable-http"
	}
	if s.Timeout > 3600 {
		f.RequestTimeoutMs = s.Timeout
	} else if s.Timeout > 0 {
		f.RequestTimeoutMs = s.Timeout * 1000
	}
	return f
}

// With returns the pasted servers and, over them, those of mcp.servers, with the spellings
// of other apps folded in.
func (c Config) With(pasted ServerConfigs) ServerConfigs {
	all := ServerConfigs{}
	for _, block := range []ServerConfigs{pasted, c.Servers} {
		for name, server := range block {
			all[name] = server.folded()
		}
	}
	return all
}
