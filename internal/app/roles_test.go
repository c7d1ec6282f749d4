package app_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

func TestARemovedToolIsHiddenRefusedAndExplained(t *testing.T) {
	apptest.Run(t, `tools: {byProvider: {fake: {deny: ["grep"]}}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Call("write", `{"path":"x","content":"x"}`))
		require.Contains(t, c.Chat(apptest.Member, "write"), "not available here")
		require.NotContains(t, c.Model.LastRequest().ToolNames(), "write")

		denied := apptest.Call(c, activity.AuditList, activity.AuditQuery{Kind: "tool.denied"})
		require.Len(t, denied, 1)
		require.Equal(t, []string{"telegram:1002", "role member: the role does not list it"}, []string{denied[0].Who, denied[0].Why})

		steps := map[string]string{}
		for _, tool := range apptest.Call(c, gateway.PolicyExplain, gateway.PolicyQuery{Sender: "1002"}).Tools {
			if tool.RemovedBy != nil {
				steps[tool.Name] = tool.RemovedBy.Step
			}
		}
		require.Equal(t, "tools.byProvider", steps["grep"])
		require.Equal(t, "role member", steps["write"])
		require.Empty(t, apptest.Call(c, gateway.PolicyExplain, gateway.PolicyQuery{Sender: "1003"}).Role)
	})
}

func TestOtherPeoplesFilesLiveOutsideTheWorkspace(t *testing.T) {
	const settings = `permissions: {roles: {member: {tools: ["group:fs"]}}}, channels: {telegram: {allowFrom: [1003]}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("private.txt", "the owner's")
		use := func(user int64, name, args string) string {
			c.Model.Script(fakemodel.Call(name, args))
			return c.Chat(user, "go")
		}
		use(apptest.Member, "write", `{"path":"mine.txt","content":"x"}`)
		require.Equal(t, "result: mine.txt (1 bytes)", use(apptest.Member, "ls", `{}`))
		require.Equal(t, "result: The folder is empty.", use(apptest.Stranger, "ls", `{}`))
		require.Contains(t, use(apptest.Member, "read", `{"path":"`+filepath.Join(c.Workspace, "private.txt")+`"}`), "outside the working folder")
	})
}

func TestATokenHasOnlyItsRole(t *testing.T) {
	const settings = `agents: {list: [{id: "main"}, {id: "work"}]}, permissions: {roles: {kiosk: {agents: ["main"]}}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.Ask("the owner's secret")
		client := c.Client()
		client.Token = apptest.Call(c, gateway.TokensCreate, gateway.TokenParams{Name: "door", Role: "kiosk"}).Secret

		for _, session := range []string{"main", "agent:main:main", "agent:main:api:door:main"} {
			got, err := gateway.AgentRun.Call(t.Context(), client, gateway.RunParams{Message: "hi", Session: session})
			require.NoError(t, err)
			require.Equal(t, turn.SessionKey("agent:main:api:door:main"), got.Session)
			require.NotContains(t, string(c.Model.LastRequest().Body), "secret")
			require.Empty(t, c.Model.LastRequest().Tools)
		}
		_, err := gateway.AgentRun.Call(t.Context(), client, gateway.RunParams{Message: "hi", Agent: "work"})
		require.ErrorContains(t, err, "may not use the agent work")
		_, err = gateway.TokensCreate.Call(t.Context(), client, gateway.TokenParams{Name: "more", Role: turn.Owner})
		require.ErrorContains(t, err, "needs the owner's token")

		apptest.Call(c, gateway.TokensRevoke, gateway.TokenParams{Name: "door"})
		_, err = monitor.StatusMethod.Call(t.Context(), client, rpc.None{})
		require.ErrorContains(t, err, "401")
		require.Equal(t, []string{"token.created by api:owner", "token.revoked by api:owner"}, auditKinds(c, "token"))
	})
}

func TestTheRateLimitSparesOwners(t *testing.T) {
	apptest.Run(t, `agents: {rateLimitRpm: 2}`, func(t *testing.T, c *apptest.Chela) {
		for i := range 3 {
			require.Equal(t, "echo: hi", c.Chat(owner, "hi"))
			require.Equal(t, i < 2, c.Chat(apptest.Member, "hi") == "echo: hi")
		}
		require.Len(t, c.Model.Requests(), 5)
		c.Pass(30 * time.Second)
		require.Equal(t, "echo: hi", c.Chat(apptest.Member, "hi"))
	})
}

func TestASecretReachesNoModelTranscriptLogOrChat(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("TOOLS.md", "my key is "+fakemodel.Key)
		c.WriteFile("notes.txt", "key="+fakemodel.Key)
		c.Model.Script(fakemodel.Exec("cat notes.txt; base64 notes.txt; env"))
		reply := c.Chat(owner, "is "+fakemodel.Key+" my key?")
		require.Contains(t, reply, "key=[redacted secret]")
		require.NotContains(t, reply, "ZmFrZS0wMTIzNDU2Nzg5")
		require.Contains(t, result(c, "write", `{"path":"notes.txt","content":"key=[redacted secret]"}`), "use edit")
		require.Equal(t, "key="+fakemodel.Key, c.ReadFile("notes.txt"))

		c.NeedSQLite()
		c.Stop()
		stored, _ := filepath.Glob(filepath.Join(c.Home, "agents/main/sessions/*"))
		everything := c.Log() + reply
		for _, path := range append(stored, filepath.Join(c.Home, "chela.db")) {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			everything += string(data)
		}
		for _, r := range c.Model.Requests() {
			everything += string(r.Body)
		}
		require.NotContains(t, everything, fakemodel.Key)
	})
}

func TestAConfigChangeIsAuditedByKey(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Restart()
		c.Configure(`budget: {dailyUsd: 99}`)
		c.Restart()
		records := apptest.Call(c, activity.AuditList, activity.AuditQuery{Kind: "config"})
		require.Len(t, records, 2)
		require.Equal(t, "budget.dailyUsd", records[1].What)
		require.Empty(t, apptest.Call(c, activity.AuditVerify, activity.AuditAnchor{}).Problem)
	})
}
