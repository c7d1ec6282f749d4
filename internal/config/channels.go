package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/discord"
	"github.com/chela-agent/chela/internal/channel/irc"
	"github.com/chela-agent/chela/internal/channel/mail"
	"github.com/chela-agent/chela/internal/channel/matrix"
	"github.com/chela-agent/chela/internal/channel/mattermost"
	"github.com/chela-agent/chela/internal/channel/signal"
	"github.com/chela-agent/chela/internal/channel/slack"
	"github.com/chela-agent/chela/internal/channel/telegram"
	"github.com/chela-agent/chela/internal/channel/websocket"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/whatsapp"
)

// Channels lists the chat services, and holds their settings. One that is absent is off.
// Each field is a [channel.Settings]. A new service needs nothing but its line here.
type Channels struct {
	Telegram   *telegram.Config   `json:"telegram"`
	Discord    *discord.Config    `json:"discord"`
	Slack      *slack.Config      `json:"slack"`
	Matrix     *matrix.Config     `json:"matrix"`
	Signal     *signal.Config     `json:"signal"`
	Mattermost *mattermost.Config `json:"mattermost"`
	IRC        *irc.Config        `json:"irc"`
	Mail       *mail.Config       `json:"mail"`
	WebSocket  *websocket.Config  `json:"websocket"`
	WhatsApp   *whatsapp.Config   `json:"whatsapp"`
}

// Services describes the chat services.
func Services() (services []channel.Service) {
	for field := range reflect.TypeFor[Channels]().Fields() {
		service := reflect.Zero(field.Type).Interface().(channel.Settings).Service()
		service.Name = field.Tag.Get("json")
		services = append(services, service)
	}
	return services
}

// Accounts returns a service's accounts by id, also those that are switched off. Its own keys
// are the default account, unless there are others and neither those keys nor the
// environment hold a secret.
func (c *Config) Accounts(service channel.Service) (accounts []channel.AccountConfig) {
	_, fields := keys(reflect.TypeFor[Channels]())
	own := reflect.ValueOf(c.Channels).FieldByIndex(fields[service.Name].Index)
	if own.IsNil() {
		return nil
	}
	byID := map[string]channel.Settings{}
	for id, account := range own.Elem().FieldByName("Accounts").Seq2() {
		byID[id.String()] = account.Interface().(channel.Settings)
	}
	hasSecret := slices.ContainsFunc(service.Fields, func(f channel.Field) bool { return f.Var != "" && c.Vars.Get(f.Var) != "" })
	if linked, ok := own.Interface().(channel.LinkedSettings); ok {
		hasSecret = linked.WasLinked()
	}
	eachSecretField(own.Elem(), func(v reflect.Value) { hasSecret = hasSecret || !v.IsZero() })
	complete := service.Keyless && !slices.ContainsFunc(service.Fields, func(f channel.Field) bool { return !f.Optional && !c.IsSet("channels."+service.Name+"."+f.Key) })
	if byID[chat.DefaultAccount] == nil && (hasSecret || complete || len(byID) == 0) {
		byID[chat.DefaultAccount] = own.Interface().(channel.Settings)
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		accounts = append(accounts, channel.AccountConfig{Config: byID[id].Common(), Service: service, ID: id, Connect: byID[id].Connect})
	}
	return accounts
}

// HasChannel reports whether a chat service is configured.
func (c *Config) HasChannel(service string) bool {
	return c.IsSet("channels." + strings.ToLower(service))
}
