package app_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const hookToken = "hook-token-0123456789"

func callHook(t *testing.T, c *apptest.Chela, path, body string, headers ...string) int {
	defer c.Pass(time.Second)
	return request(t, c, "POST /hooks/"+path, body, append([]string{"Authorization", ""}, headers...)...).status
}

func signed(key, content string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(content))
	return mac.Sum(nil)
}

func TestAWebhookHasNothingOfTheOwnersUnlessItsRoleSaysSo(t *testing.T) {
	apptest.Run(t, `hooks: {enabled: true, token: "`+hookToken+`", mappings: [
	  {match: {path: "member"}, role: "member", messageTemplate: "go"}, {match: {path: "owner"}, role: "owner", messageTemplate: "go"}]}`, func(t *testing.T, c *apptest.Chela) {
		for _, name := range []string{"MEMORY.md", "USER.md", "HEARTBEAT.md"} {
			c.WriteFile(name, "zeppelin")
		}
		for path, body := range map[string]string{"agent": `{"message":"a parcel"}`, "wake": `{"text":"a parcel","mode":"next-heartbeat"}`} {
			c.Forget()
			require.Less(t, callHook(t, c, path, body, "Authorization", "Bearer "+hookToken), 300)
			require.NotContains(t, c.Model.LastRequest().System, "zeppelin")
			require.NotContains(t, c.Model.LastRequest().System, c.Workspace)
			require.Subset(t, []string{"web_fetch", "web_search", "session_status", "use_tool", "tool_search", "tool_call"}, c.Model.LastRequest().ToolNames())
			require.Contains(t, lastReceived(c, owner), "a parcel")
		}
		c.Model.Script(fakemodel.Exec("echo hi"), fakemodel.Say("ok"))
		callHook(t, c, "agent", `{"message":"go"}`, "Authorization", "Bearer "+hookToken)
		require.Equal(t, []string{"tool.denied by api:@webhook"}, auditKinds(c, "tool"))

		askIn(c, "diary", "my zeppelin")
		addJob(c, hourly, schedule.Payload{Text: "zeppelin"})
		for name, args := range map[string]string{"memory_search": `{"query":"my"}`, "cron": `{"action":"list"}`} {
			c.Model.Script(fakemodel.Call(name, args), fakemodel.Say("ok"))
			callHook(t, c, "member", `{}`, "Authorization", "Bearer "+hookToken)
			require.False(t, c.Model.LastRequest().Last().Failed)
			require.NotContains(t, c.Model.LastRequest().Last().Text, "zeppelin", name)
		}
		callHook(t, c, "owner", `{}`, "Authorization", "Bearer "+hookToken)
		require.Contains(t, c.Model.LastRequest().System, "zeppelin")
	})
}

func TestSignedWebhooksNeedNoTokenAndRunOnce(t *testing.T) {
	const key = "a key of twenty-four bytes"
	apptest.Run(t, `hooks: {enabled: true, mappings: [
	  {match: {path: "github"}, signature: "github", secret: "`+key+`", messageTemplate: "{{what}}"},
	  {match: {path: "shop"}, signature: "standard", secret: "whsec_`+base64.StdEncoding.EncodeToString([]byte(key))+`", messageTemplate: "{{what}}"}]}`, func(t *testing.T, c *apptest.Chela) {
		gitHub := func(body, key string, more ...string) int {
			return callHook(t, c, "github", body, append(more, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signed(key, body)))...)
		}
		standard := func(id, body string) int {
			now := fmt.Sprint(time.Now().Unix())
			return callHook(t, c, "shop", body, "Webhook-Id", id, "Webhook-Timestamp", now,
				"Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(signed(key, id+"."+now+"."+body)))
		}
		for _, path := range []string{"github", "shop", "agent", "wake", "other"} {
			require.Equal(t, http.StatusUnauthorized, callHook(t, c, path, `{"message":"x","text":"x"}`), path)
		}
		require.Equal(t, http.StatusUnauthorized, gitHub(`{"what":"push"}`, "another key"))
		require.Equal(t, http.StatusOK, gitHub(`{"zen":"x"}`, key, "X-GitHub-Event", "ping"))
		require.Empty(t, c.Model.Requests())

		for _, delivery := range []string{"1", "1", "2"} {
			require.Equal(t, http.StatusAccepted, gitHub(`{"what":"push"}`, key, "X-GitHub-Delivery", delivery))
		}
		require.Equal(t, http.StatusAccepted, gitHub("payload="+url.QueryEscape(`{"what":"café & tea"}`), key))
		require.Contains(t, lastReceived(c, owner), "café & tea")
		for _, id := range []string{"msg_1", "msg_1", "msg_2"} {
			require.Equal(t, http.StatusAccepted, standard(id, `{"what":"order"}`))
		}
		require.Len(t, c.Model.Requests(), 4)
		require.ErrorContains(t, c.Reconfigure(`hooks: {enabled: true, mappings: [{match: {path: "a"}, signature: "github", messageTemplate: "x"}]}`), "needs both signature")
	})
}
