package gateway

import (
	"errors"
	"net"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

// An Origin is an HTTPS address without a path, such as https://chela.example.org.
type Origin string

// Validate implements [setting.Validator]. It also spells the address as a browser does.
func (o *Origin) Validate() error {
	if *o == "" {
		return nil
	}
	u, err := url.Parse(strings.TrimSpace(string(*o)))
	switch {
	case err != nil || u.Scheme != "https" || u.Hostname() == "":
		return errors.New("expected an address such as https://chela.example.org; a sign-in never goes over plain http")
	case u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		return errors.New("the address takes no path, query or login; give Chela a host name or a port of its own")
	}
	host := strings.ToLower(strings.TrimSuffix(u.Host, ":443"))
	if ascii, err := idna.Lookup.ToASCII(u.Hostname()); err == nil {
		host = strings.Replace(host, strings.ToLower(u.Hostname()), ascii, 1)
	}
	*o = Origin("https://" + host)
	return nil
}

// Host returns the name in the address, without a port.
func (o Origin) Host() string {
	u, err := url.Parse(string(o))
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// ACME has the gateway get its own certificate, and serve HTTPS on a second port.
type ACME struct {
	Enabled bool `json:"enabled"`
	// Email is where the certificate authority may write.
	Email string `json:"email"`
	// Port is where connections to port 443 of the public address arrive.
	Port      int    `json:"port" min:"1" max:"65535"`
	Directory string `json:"directory" format:"url"`
}

// SetDefaults implements [setting.Defaulter].
func (a *ACME) SetDefaults() {
	a.Port, a.Directory = 443, "https://acme-v02.api.letsencrypt.org/directory"
}

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	host := c.PublicOrigin.Host()
	switch {
	case !c.ACME.Enabled:
	case !strings.Contains(host, ".") || net.ParseIP(host) != nil:
		return errors.New("acme needs publicOrigin with a domain name of yours, such as https://chela.example.org")
	case c.ACME.Port == c.Port:
		return errors.New("acme.port is a second port, beside the gateway's own; give the two different numbers")
	}
	return nil
}
