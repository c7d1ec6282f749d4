package whatsapp

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

// Config configures a linked device of one WhatsApp number.
type Config struct {
	channel.Config
	channel.Several[Config]
	// SelfChatMode says that the number is the owner's own. Unless it is false, that is assumed.
	SelfChatMode     *bool `json:"selfChatMode"`
	SendReadReceipts bool  `json:"sendReadReceipts"`
	// ResponsePrefix opens each message. On the owner's own number it is "[Chela]" if empty.
	ResponsePrefix string `json:"responsePrefix"`
	TextChunkLimit int    `json:"textChunkLimit" min:"200" max:"65000"`
	// Node is the program that runs the plugin.
	Node string `json:"node"`
	// WebSocketURL takes the place of WhatsApp's server. Files are then fetched from its host alone.
	WebSocketURL string `json:"webSocketUrl"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	c.Config.SetDefaults()
	c.SendReadReceipts, c.TextChunkLimit = true, 4000
}

// maxPrefix leaves most of the shortest message to the reply.
const maxPrefix = 60

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	if len(c.ResponsePrefix) > maxPrefix {
		return fmt.Errorf("responsePrefix is longer than %d bytes; shorten it", maxPrefix)
	}
	for _, written := range slices.Concat(c.AllowFrom, c.GroupAllowFrom, slices.Sorted(maps.Keys(c.UserRoles))) {
		if !validSender().MatchString(SenderID(written)) {
			return fmt.Errorf("%q is nobody on WhatsApp; write the number with its country code, such as +15551234567", written)
		}
	}
	roles := c.Common().UserRoles
	for written, role := range c.UserRoles {
		if id := SenderID(written); roles[id] != role {
			return fmt.Errorf("userRoles has %s twice, with different roles; remove one", id)
		}
	}
	return c.Config.Validate()
}

// Service implements [channel.Settings].
func (*Config) Service() channel.Service {
	return channel.Service{
		Intro: "Chela joins WhatsApp as a linked device, through Baileys, which it fetches from npm. That protocol is unofficial and " +
			"against WhatsApp's terms: WhatsApp may ban the number, or change the protocol so that this stops working. " +
			"A linked device can read all of the number's chats, so a number of its own is the safer choice.",
		Scan:      "On the phone, open WhatsApp, then Linked devices, then Link a device, and scan this code.",
		OwnerID:   "phone number, with its country code",
		IDPattern: `^[\d-]+@(g\.us|lid)$|^\+\d+$`,
	}
}

// Common implements [channel.Settings]. It writes each number as its messages will have it.
func (c *Config) Common() *channel.Config {
	common := c.Config
	common.AllowFrom, common.GroupAllowFrom, common.UserRoles = nil, nil, map[string]turn.Role{}
	for _, written := range c.AllowFrom {
		common.AllowFrom = append(common.AllowFrom, SenderID(written))
	}
	for _, written := range c.GroupAllowFrom {
		common.GroupAllowFrom = append(common.GroupAllowFrom, SenderID(written))
	}
	for _, written := range slices.Sorted(maps.Keys(c.UserRoles)) {
		common.UserRoles[SenderID(written)] = c.UserRoles[written]
	}
	return &common
}

// WasLinked implements [channel.LinkedSettings].
func (c *Config) WasLinked() bool { return c.SelfChatMode != nil }

func (c *Config) selfChat() bool { return c.SelfChatMode == nil || *c.SelfChatMode }

// Connect implements [channel.Settings].
func (c *Config) Connect(l channel.Link) (chat.Channel, error) { return New(c, l), nil }

var (
	validSender = lazy.Regexp(`^(\*|\+[1-9]\d{5,14}|\d+@lid)$`)
	phoneNumber = lazy.Regexp(`^(?:\+|00)?([1-9]\d+)(?::\d+)?(?:@s\.whatsapp\.net|@c\.us)?$`)
)

// SenderID returns the id by which Chela knows a person: their number in the form +15551234567,
// however it was typed or copied. Anything else, such as a LID, stays as it is.
func SenderID(written string) string {
	written = strings.TrimSpace(written)
	if service, rest, ok := strings.Cut(written, ":"); ok && strings.EqualFold(service, "whatsapp") {
		written = rest
	}
	number, server, _ := strings.Cut(strings.ReplaceAll(written, "(0)", ""), "@")
	// A number that is copied from a phone's contacts has invisible marks of its direction.
	number = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Z, unicode.Pd, unicode.Cf) || strings.ContainsRune("()./", r) {
			return -1
		}
		return r
	}, number)
	if match := phoneNumber().FindStringSubmatch(chat.Join("@", number, server)); match != nil {
		return "+" + match[1]
	}
	return written
}
