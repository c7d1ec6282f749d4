package app_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestAHouseholdSharesAListThatNoStrangerSees(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {dmPolicy: "open", allowFrom: ["*"], groups: {"-1001": {}}}}`, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, useMemory(c, apptest.Member, "list", `{"action":"add","name":"shopping","item":"*milk* <b>","whose":"shared"}`), "Everyone in the household sees it")
		c.Restart()
		require.Contains(t, c.Chat(owner, "/list shopping"), "*milk* <b>")
		require.NotContains(t, c.Chat(apptest.Stranger, "/list shopping"), "milk")
		require.NotContains(t, c.Chat(-owner, "/list@fake_bot shopping"), "milk")

		c.Chat(apptest.Member, "/list add diary: zeppelin")
		c.Model.Script(fakemodel.Call("list", `{"action":"share","list":"diary"}`))
		forwardText(c, apptest.Member, "share the diary")
		require.Contains(t, c.Received(apptest.Member)[2], `share the private list "diary" with everyone in the household`)
		c.Chat(apptest.Member, "/deny")
		require.NotContains(t, c.Chat(owner, "/list"), "diary")

		c.Chat(-owner, "/list@fake_bot add songs: quokka")
		apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: gateway.SessionRef{Key: "agent:main:telegram:group:-1001"}})
		require.Empty(t, holding(t, c, "quokka"))

		require.NoError(t, c.Reconfigure(`channels: {telegram: {userRoles: {"1002": "viewer"}}}`))
		require.Contains(t, c.Chat(apptest.Member, "/list shopping"), "You have no lists here")
	})
}
