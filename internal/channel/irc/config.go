package irc

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/safety/policy"
)

// Config configures a nick on an IRC network.
type Config struct {
	channel.Config
	channel.Several[Config]
	Host string `json:"host"`
	// Port is by default 6697, or 6667 without TLS.
	Port int  `json:"port" min:"0" max:"65535"`
	TLS  bool `json:"tls"`
	// CAFile holds the certificate of a server that no public authority has signed.
	CAFile   string `json:"caFile"`
	Nick     string `json:"nick"`
	Username string `json:"username"`
	Realname string `json:"realname"`
	// Password is the server's.
	Password setting.Secret `json:"password"`
	NickServ struct {
		Enabled bool `json:"enabled"`
		// Account is by default the nick.
		Account  string         `json:"account"`
		Password setting.Secret `json:"password"`
	} `json:"nickserv"`
	// Channels are those to join, each perhaps with its key after a space.
	Channels []string `json:"channels"`
	// Logins has a password for each name by which someone can prove who they are to the bot itself.
	Logins map[string]setting.Secret `json:"logins"`
	// Groups takes the place of the shared key.
	Groups map[string]Group `json:"groups"`
}

// A Group is a channel in which the bot answers.
type Group struct {
	Enabled        bool            `json:"enabled"`
	RequireMention bool            `json:"requireMention"`
	Tools          policy.ToolList `json:"tools"`
	// AllowFrom, if it has any, are the only people who are heard there.
	AllowFrom []string `json:"allowFrom"`
}

// SetDefaults implements [setting.Defaulter].
func (g *Group) SetDefaults() { g.Enabled, g.RequireMention = true, true }

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.TLS, c.Realname, c.NickServ.Enabled = true, "Chela", true
}

var (
	nickPattern    = lazy.Regexp("^[A-Za-z\\[-`{-}][A-}0-9-]{0,29}$")
	channelPattern = lazy.Regexp(`^[#&+!][^\x00-\x20,]+( [^\x00-\x20,]+)?$`)
	loginPattern   = lazy.Regexp(`^[a-z0-9_]{1,32}$`)
)

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	if _, _, err := net.SplitHostPort(c.Host); err == nil || strings.ContainsAny(c.Host, "/ ") {
		return fmt.Errorf("%q is no host; write the name alone, such as irc.libera.chat, and give a port as the key `port`", c.Host)
	}
	if c.Nick != "" && !nickPattern().MatchString(c.Nick) {
		return fmt.Errorf("%q is no nick; use a letter, and then up to 29 letters, digits, - or _", c.Nick)
	}
	for _, entry := range c.Channels {
		if name, _, _ := strings.Cut(entry, " "); !channelPattern().MatchString(entry) || len(name) > maxChannelBytes {
			return fmt.Errorf("%q is no channel; write \"#name\" or \"#name key\", with a name of %d bytes at most", name, maxChannelBytes)
		}
	}
	for name := range c.Logins {
		if !loginPattern().MatchString(name) {
			return fmt.Errorf("%q is no name for a login; use up to 32 lower-case letters, digits and _", name)
		}
	}
	return c.Config.Validate()
}

// Common returns the shared keys, with the groups under the names that messages have.
func (c *Config) Common() *channel.Config {
	common := c.WithOwnGroups()
	for name, g := range c.Groups {
		common.Groups[lower(name)] = channel.Group{RequireMention: g.RequireMention, Tools: g.Tools, Closed: !g.Enabled, Users: g.AllowFrom}
	}
	return common
}

// The environment may hold the default account's secrets.
const passwordVar, nickServVar = "IRC_PASSWORD", "IRC_NICKSERV_PASSWORD"

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro:   "Choose a network and a nick for the bot; docs/channels/irc.md has the keys for SASL and for channels.",
		OwnerID: "account on the network, written as account:NAME",
		Fields: []channel.Field{
			{Key: "host", Question: "Server, such as irc.libera.chat"},
			{Key: "nick", Question: "The bot's nick"},
			{Key: "nickserv.password", Question: "Password of the bot's account", Var: nickServVar, Optional: true},
			{Key: "password", Question: "Password of the server", Var: passwordVar, Optional: true},
		},
		Keyless:   true,
		IDPattern: `^[#&+!]|^(?i:account|login):`,
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	if c.Host == "" || c.Nick == "" {
		return nil, errors.New("it needs a host and a nick; run `chela channels add irc`")
	}
	b := &Bot{config: c, link: l, password: l.Secret(c.Password, passwordVar), logins: map[string]string{}, pace: time.Second}
	if l.Account != chat.DefaultAccount {
		b.network = "@" + l.Account
	}
	if c.NickServ.Enabled {
		b.accountPassword = l.Secret(c.NickServ.Password, nickServVar)
	}
	for name, password := range c.Logins {
		if len(password) < minPassword || strings.TrimSpace(string(password)) != string(password) {
			return nil, fmt.Errorf("logins.%s can be guessed or cannot be typed; give it %d characters or more, with no space at either end", name, minPassword)
		}
		b.logins[name] = string(password)
	}
	port := 6667
	if c.TLS {
		port, b.tls = 6697, &tls.Config{ServerName: c.Host, MinVersion: tls.VersionTLS12}
	}
	b.address = net.JoinHostPort(c.Host, strconv.Itoa(cmp.Or(c.Port, port)))
	if c.TLS && c.CAFile != "" {
		certificates, err := os.ReadFile(l.Path(c.CAFile))
		if err != nil {
			return nil, fmt.Errorf("read caFile: %w", err)
		}
		b.tls.RootCAs = x509.NewCertPool()
		if !b.tls.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s has no certificate; caFile takes one in PEM", c.CAFile)
		}
	}
	return b, nil
}

// unproven points out the people whom the config names by something that anyone can take.
func (c *Config) unproven() (problems []string) {
	ids := slices.AppendSeq(slices.Concat(c.AllowFrom, c.GroupAllowFrom), maps.Keys(c.UserRoles))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id != "*" && !IsIdentity(id) {
			problems = append(problems, fmt.Sprintf("%q matches nobody, since a nick or a host proves nothing: write account:NAME or login:NAME.", id))
		}
	}
	return problems
}
