package openclaw

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
)

func TestNodesKeepTheirKeysInBothSpellings(t *testing.T) {
	for _, nodes := range []string{`allowCommands: ["sms.send"], denyCommands: ["camera.snap"]`, `commands: {allow: ["sms.send"], deny: ["camera.snap"]}`} {
		t.Run(nodes[:8], func(t *testing.T) {
			m := newMove(t, "", map[string]string{"openclaw.json": `{gateway: {nodes: {` + nodes + `}}, tools: {exec: {host: "node", node: "mac"}}}`})
			m.run()
			c := m.config()
			commands := c.Gateway.Nodes.Commands
			require.Equal(t, [][]string{{"sms.send"}, {"camera.snap"}, {"node", "mac"}}, [][]string{commands.Allow, commands.Deny, {c.Tools.Exec.Host, c.Tools.Exec.Node}})
		})
	}
}

func TestDiscordAndSlackKeepTheirKeys(t *testing.T) {
	m := newMove(t, "", map[string]string{"openclaw.json": `{ channels: {
	  discord: { token: "a.discord.token", textChunkLimit: 1900, dm: { enabled: true, policy: "allowlist", allowFrom: ["200"] },
	    guilds: { "300": { slug: "home", requireMention: false, users: ["200"], channels: { "301": { allow: true }, "302": { allow: false } } } } },
	  slack: { mode: "http", botToken: "xoxb-bot-token", appToken: "xapp-app-token", signingSecret: "signing-secret", dm: { enabled: false },
	    channels: { C1: { allow: true, requireMention: false, users: ["U1"] } } },
	} }`})
	m.run()
	c := m.config()
	discord, slack := c.Channels.Discord, c.Channels.Slack
	require.Equal(t, []setting.Secret{"a.discord.token", "xoxb-bot-token", "xapp-app-token", "signing-secret"},
		[]setting.Secret{discord.Token, slack.BotToken, slack.AppToken, slack.SigningSecret})
	require.Equal(t, []string{"allowlist", "disabled", "http"}, []string{discord.DMPolicy, slack.DMPolicy, slack.Mode})
	require.Equal(t, []string{"200"}, discord.AllowFrom)
	require.Equal(t, map[string]channel.Group{
		"300": {Closed: true, Users: []string{"200"}}, "301": {Users: []string{"200"}}, "302": {Closed: true, Users: []string{"200"}},
	}, discord.Common().Groups)
	require.Equal(t, map[string]channel.Group{"C1": {Users: []string{"U1"}}}, slack.Common().Groups)
}

func TestWhatsAppKeepsItsKeysAndItsOwnerButNotItsLink(t *testing.T) {
	m := newMove(t, "", map[string]string{
		"openclaw.json": `{ commands: { ownerAllowFrom: ["15551234567"] }, channels: { whatsapp: {
		  dmPolicy: "allowlist", allowFrom: ["+1 555 123 4567"], selfChatMode: false, sendReadReceipts: false, textChunkLimit: 3000, mediaMaxMb: 50,
		  groups: { "120363001234567890@g.us": { requireMention: false } }, accounts: { work: { selfChatMode: true, authDir: "/old" } },
		} } }`,
		"credentials/whatsapp/default/creds.json": "{}",
	})
	report := m.run()
	c := m.config()
	kept := c.Channels.WhatsApp
	require.Equal(t, []bool{false, false, true}, []bool{*kept.SelfChatMode, kept.SendReadReceipts, *kept.Accounts["work"].SelfChatMode})
	require.Equal(t, 3000, kept.TextChunkLimit)
	require.Equal(t, []string{"+15551234567"}, kept.Common().AllowFrom)
	require.Equal(t, map[string]channel.Group{"120363001234567890@g.us": {}}, kept.Groups)
	require.Len(t, c.Accounts(channel.Service{Name: "whatsapp"}), 2)
	require.Equal(t, []string{"whatsapp:+15551234567"}, report.Owners)
	require.Contains(t, fmt.Sprint(report), "link Chela with `chela channels add whatsapp`")
}
