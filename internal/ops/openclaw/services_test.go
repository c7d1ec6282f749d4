package openclaw

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
)

func TestSignalKeepsItsWayToSignalCLI(t *testing.T) {
	for keys, want := range map[string][3]string{
		``: {"", "signal-cli", "~/.local/share/signal-cli"},
		`transport: { kind: "managed-native", cliPath: "/opt/signal-cli", configPath: "/srv/signal", url: "http://127.0.0.1:9" }`: {"", "/opt/signal-cli", "/srv/signal"},
		`transport: { kind: "external-native", url: "http://127.0.0.1:9" }, configPath: "/a"`:                                     {"http://127.0.0.1:9", "signal-cli", "/a"},
		`httpUrl: "http://127.0.0.1:9", configPath: "/a"`:                                                                         {"http://127.0.0.1:9", "signal-cli", "/a"},
		`autoStart: false, httpPort: 9, configPath: "/a"`:                                                                         {"http://127.0.0.1:9", "signal-cli", "/a"},
	} {
		t.Run(keys, func(t *testing.T) {
			m := newMove(t, "", map[string]string{"openclaw.json": `{ channels: { signal: { account: "+15550000001", allowFrom: ["+15550000002"], ` + keys + ` } } }`})
			m.run()
			c := m.config().Channels.Signal
			require.Equal(t, want, [3]string{c.HTTPURL, c.CLIPath, c.ConfigPath}, keys)
			require.Equal(t, []string{"+15550000002"}, c.AllowFrom)
		})
	}
}

func TestEachSignalAccountHasItsOwnTransport(t *testing.T) {
	m := newMove(t, "", map[string]string{"openclaw.json": `{ channels: { signal: {
	  account: "+15550000001", transport: { kind: "external-native", url: "http://127.0.0.1:9" },
	  accounts: { work: { account: "+15550000003" }, box: { account: "+15550000004", transport: { kind: "container", url: "http://127.0.0.1:8" } } },
	} } }`})
	m.run()
	c := m.config()
	require.Empty(t, c.Channels.Signal.Accounts["work"].HTTPURL)
	require.Equal(t, "http://127.0.0.1:9", c.Channels.Signal.Accounts["default"].HTTPURL)
	enabled := map[string]bool{}
	for _, service := range config.Services() {
		for _, account := range c.Accounts(service) {
			enabled[account.ID] = account.Enabled
		}
	}
	require.Equal(t, map[string]bool{"default": true, "work": true, "box": false}, enabled)
}

func TestMattermostAndIRCKeepTheirKeysButNoNickGetsARole(t *testing.T) {
	m := newMove(t, "", map[string]string{
		".env": "MATTERMOST_URL=https://chat.example.test\nIRC_CHANNELS='#a, #b'\nIRC_PORT=7000\n", "irc.txt": "the-account-password\n",
		"openclaw.json": `{ channels: {
		  mattermost: { botToken: "the-bot-token", chatmode: "onmessage", groupPolicy: "open", groups: { quiet: { requireMention: true } },
		    interactions: { callbackBaseUrl: "https://chela.example.test" } },
		  irc: { host: "irc.example.test", nick: "claw", allowFrom: ["ana!ana@example.test"], nickserv: { passwordFile: "irc.txt" },
		    groups: { "#A": { requireMention: false, allowFrom: ["*"] }, "#b": { enabled: false } } },
		}, commands: { ownerAllowFrom: ["irc:ana!ana@example.test"] } }`,
	})
	report := m.run()
	c := m.config()
	mattermost, irc := c.Channels.Mattermost, c.Channels.IRC
	require.Equal(t, []setting.Secret{"the-bot-token", "the-account-password"}, []setting.Secret{mattermost.BotToken, irc.NickServ.Password})
	require.Equal(t, []string{"https://chat.example.test", "https://chela.example.test"}, []string{mattermost.BaseURL, mattermost.Interactions.CallbackBaseURL})
	require.Equal(t, map[string]channel.Group{"quiet": {RequireMention: true}, "*": {}}, mattermost.Groups)
	require.Equal(t, []string{"#a", "#b"}, irc.Channels)
	require.Equal(t, 7000, irc.Port)
	require.True(t, irc.TLS)
	require.Equal(t, map[string]channel.Group{"#a": {Users: []string{"*"}}, "#b": {RequireMention: true, Closed: true}}, irc.Common().Groups)
	require.Zero(t, report.Senders)
	require.Contains(t, strings.Join(report.Warnings, "\n"), "account:NAME")
}
