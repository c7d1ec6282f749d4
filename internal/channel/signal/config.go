package signal

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// Config configures a number on Signal.
type Config struct {
	channel.Config
	channel.Several[Config]
	// Account is the bot's phone number.
	Account string `json:"account"`
	// HTTPURL is the address of a daemon that someone else runs. Without it, Chela runs CLIPath,
	// whose keys are in the folder ConfigPath.
	HTTPURL    string `json:"httpUrl" format:"url"`
	CLIPath    string `json:"cliPath"`
	ConfigPath string `json:"configPath"`
	// SelfChatMode says that the number is the owner's own, so that only Note to Self is for the bot.
	SelfChatMode   bool `json:"selfChatMode"`
	TextChunkLimit int  `json:"textChunkLimit" min:"100" max:"16000"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.CLIPath, c.TextChunkLimit = "signal-cli", 4000
}

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	if c.Account != "" && !isNumber(normal(c.Account)) {
		return fmt.Errorf("the account %q is no phone number; write it with its country code, as in +15551234567, and in a file in quotes", c.Account)
	}
	return c.Config.Validate()
}

// Common returns the shared keys. As in OpenClaw, a group in groupAllowFrom lets all of its members in there.
func (c *Config) Common() *channel.Config {
	common := c.WithOwnGroups()
	for _, entry := range c.GroupAllowFrom {
		id := strings.TrimPrefix(strings.TrimPrefix(entry, "signal:"), "group:")
		if !isGroup(id) {
			continue
		}
		group, listed := c.Groups[id]
		if !listed {
			group, listed = c.Groups["*"]
		}
		group.RequireMention, group.Users = group.RequireMention || !listed, []string{"*"}
		common.Groups[id] = group
	}
	return common
}

// selfChat also holds for a number that the config calls an owner's, whose contacts must get no pairing codes.
func (c *Config) selfChat() bool {
	for id, role := range c.UserRoles {
		if role == turn.Owner && normal(channel.WithoutService("signal", id)) == normal(c.Account) {
			return true
		}
	}
	return c.SelfChatMode
}

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro:   "Install signal-cli, and have the phone with the bot's number at hand; see docs/channels/signal.md.",
		OwnerID: "phone number, such as +15557654321",
		Fields:  []channel.Field{{Key: "account", Question: "The bot's phone number, such as +15551234567"}},
		Keyless: true,
	}
}

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) {
	if c.Account == "" {
		return nil, errors.New("there is no account; run `chela channels add signal`")
	}
	o := options{
		Number: normal(c.Account), SelfChat: c.selfChat(), ChunkLimit: c.TextChunkLimit, State: l.State, Log: l.Log,
		Listed: slices.AppendSeq(slices.Concat(c.AllowFrom, c.GroupAllowFrom), maps.Keys(c.UserRoles)),
	}
	if c.HTTPURL != "" {
		return newBot(o, newRemote(c.HTTPURL, o.Number, l.HTTP.Transport, l.Log)), nil
	}
	p := &program{name: l.Program(c.CLIPath), host: l.Host, number: o.Number, folder: filepath.Join(l.Home, "signal"), log: l.Log}
	p.data = p.folder
	if c.ConfigPath != "" {
		p.data = l.Path(c.ConfigPath)
	}
	return newBot(o, p), nil
}
