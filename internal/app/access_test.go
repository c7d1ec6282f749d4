package app_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

var codePattern = regexp.MustCompile(`\b[A-HJ-NP-Z2-9]{8}\b`)

// unanswered sends a message and requires that nothing comes of it.
func unanswered(t *testing.T, c *apptest.Chela, user int64, text string) {
	t.Helper()
	requests := len(c.Model.Requests())
	require.Empty(t, c.Chat(user, text))
	require.Len(t, c.Model.Requests(), requests)
}

func TestAStrangerGetsOneCodeAndNoModelUntilApproved(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		code := codePattern.FindString(c.Chat(apptest.Stranger, "hello"))
		require.NotEmpty(t, code)
		unanswered(t, c, apptest.Stranger, "/status")
		require.Empty(t, c.Model.Requests())

		c.Restart()
		apptest.Call(c, accounts.PairingApprove, accounts.PairingParams{Channel: "telegram", Code: code})
		c.Pass(0)
		require.Contains(t, c.Chat(apptest.Stranger, "/status"), "Your role: member")
		require.Equal(t, "echo: hello", c.Chat(apptest.Stranger, "hello"))

		apptest.Call(c, accounts.PairingRevoke, accounts.PairingParams{Code: "1003"})
		require.Contains(t, c.Chat(apptest.Stranger, "hello"), "pairing code")
	})
}

func TestPairingCodesAreFewAndExpire(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		code := codePattern.FindString(c.Chat(1, "hi"))
		c.Chat(2, "hi")
		c.Chat(3, "hi")
		unanswered(t, c, 4, "hi")
		c.Pass(time.Hour)
		_, err := accounts.PairingApprove.Call(t.Context(), c.Client(), accounts.PairingParams{Code: code})
		require.ErrorContains(t, err, "A code lasts one hour")
		require.Contains(t, c.Chat(4, "hi"), "pairing code")
	})
}

func TestAnAllowlistMatchesIDsAndNeverNames(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {dmPolicy: "allowlist", allowFrom: ["tg:7", 8, "User", "@user9", "user9"]}}`, func(t *testing.T, c *apptest.Chela) {
		require.Equal(t, "echo: hi", c.Chat(7, "hi"))
		require.Equal(t, "echo: hi", c.Chat(8, "hi"))
		unanswered(t, c, 9, "hi")

		c.Configure(`channels: {telegram: {dmPolicy: "allowlist"}}`)
		c.Restart()
		unanswered(t, c, 7, "hi")

		c.Configure(`channels: {telegram: {dmPolicy: "disabled"}}`)
		c.Restart()
		unanswered(t, c, owner, "hi")
	})
}

func TestEachSenderHasTheirOwnSessionAndOnlyTheOwnerSeesPrivateFiles(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("MEMORY.md", "The safe's code is 4711.")
		c.Chat(owner, "a private word")
		require.Contains(t, c.Model.LastRequest().System, "4711")
		c.Chat(apptest.Member, "hello")
		require.NotContains(t, string(c.Model.LastRequest().Body), "4711")
		require.Len(t, c.Model.LastRequest().Messages, 1)
		require.Contains(t, c.Chat(apptest.Member, "/status"), "agent:main:telegram:direct:1002")
	})
}

func TestAGroupIsHeardOnlyIfListedAndOnMention(t *testing.T) {
	const group, otherGroup = -owner, -apptest.Member // That user is who writes in the fake's groups.
	apptest.Run(t, `channels: {telegram: {groups: {"-1001": {tools: {deny: ["exec"]}}}}}`, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("USER.md", "Lives at number 4711.")
		unanswered(t, c, group, "just chatting")
		unanswered(t, c, group, "/status@another_bot")
		unanswered(t, c, otherGroup, "@fake_bot hello")

		c.Model.Script(fakemodel.Say("here"))
		require.Equal(t, "here", c.Chat(group, "@Fake_Bot hello"))
		require.NotContains(t, c.Model.LastRequest().System, "4711")
		require.NotContains(t, c.Model.LastRequest().ToolNames(), "exec")
		require.Contains(t, c.Chat(group, "/status@fake_bot"), "agent:main:telegram:group:-1001")
	})
}
