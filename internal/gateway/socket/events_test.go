package socket_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

const finalText = "message.content.0.text"

func memberToken(c *apptest.Chela) string {
	return apptest.Call(c, gateway.TokensCreate, gateway.TokenParams{Name: "app", Role: turn.Member}).Secret
}

func slowly(text string) fakemodel.Reply { return fakemodel.Reply{Text: text, Pause: time.Second} }

func TestClientsGetTheTurnsOfAnyOriginThatTheyMaySee(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		owner, member, pairer := connect(t, c, apptest.Token), connect(t, c, memberToken(c)), connect(t, c, apptest.Token, rpc.Pairing)
		c.Chat(apptest.Owner, "from Telegram")
		owner.must("chat.inject", `{"sessionKey":"main","message":"told"}`)
		member.must("chat.send", `{"sessionKey":"agent:main:main","message":"mine","idempotencyKey":"m"}`)
		require.Subset(t, owner.events("chat", finalText), []string{"echo: from Telegram", "told", "echo: mine"})
		require.Subset(t, []string{"agent:main:api:app:main"}, append(member.events("chat", "sessionKey"), member.events("agent", "sessionKey")...))
		require.Contains(t, member.events("chat", finalText), "echo: mine")
		require.Len(t, pairer.received(), 2)
		frames := member.received()
		require.Equal(t, fmt.Sprint(len(frames)-3), frames[len(frames)-1].text("seq"), "no gaps")

		require.Equal(t, "echo: mine", member.must("chat.history", `{"sessionKey":"main"}`).text("messages.1.content.0.text"))
		require.Equal(t, "[]", member.must("chat.history", `{"sessionKey":"agent:main:telegram:direct:1001"}`).text("messages"))
		require.Contains(t, member.call("agent.wait", `{"runId":"`+owner.events("chat", "runId")[0]+`"}`).text("error.message"), "There is no run")
		require.Equal(t, "[]", member.must("health", "{}").text("agents"))
		require.Contains(t, member.call("status", "{}").text("error.message"), "needs the owner's token")
	})
}

func TestPiecesAddUpAndSilenceStaysSilent(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		k := connect(t, c, apptest.Token)
		c.Model.Script(slowly("A reply that comes in pieces."), slowly("NO_REPLY"), fakemodel.Fail(401, "bad key"))
		for _, key := range []string{"a", "b", "c"} {
			k.write(`{"type":"req","id":"x","method":"chat.send","params":{"sessionKey":"main","message":"` + key + `","idempotencyKey":"` + key + `"}}`)
		}
		require.Equal(t, "in_flight", k.must("chat.send", `{"sessionKey":"main","message":"a","idempotencyKey":"a"}`).text("status"))
		c.Pass(time.Minute)
		require.Greater(t, len(k.events("chat", "deltaText")), 1)
		require.Equal(t, "A reply that comes in pieces.", strings.Join(k.events("chat", "deltaText"), ""))
		require.Equal(t, "A reply that comes in pieces.", strings.Join(k.events("agent", "data.delta"), ""))
		states, runs := k.events("chat", "state"), k.events("chat", "runId")
		require.Equal(t, []string{"final", "final", "error"}, states[len(states)-3:])
		require.Equal(t, []string{"a", "b", "c"}, runs[len(runs)-3:])
	})
}

func TestMessagesThatShareATurnEachGetTheirEnd(t *testing.T) {
	apptest.Run(t, `messages: { queue: { byChannel: { api: "collect" } } }`, func(t *testing.T, c *apptest.Chela) {
		k := connect(t, c, apptest.Token)
		c.Model.Script(slowly("first"))
		for _, key := range []string{"a", "b", "c"} {
			k.must("chat.send", `{"sessionKey":"main","message":"hi","idempotencyKey":"`+key+`"}`)
		}
		c.Pass(time.Minute)
		require.Len(t, c.Model.Requests(), 2)
		require.Subset(t, k.events("chat", "runId"), []string{"a", "b", "c"})
	})
}

func TestAbortStopsOnlyTheNamedRun(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		k := connect(t, c, apptest.Token)
		c.Model.Script(slowly("never finished"))
		k.must("chat.send", `{"sessionKey":"main","message":"one","idempotencyKey":"a"}`)
		k.must("chat.send", `{"sessionKey":"main","message":"two","idempotencyKey":"b"}`)
		require.Equal(t, "false", k.must("chat.abort", `{"sessionKey":"main","runId":"z"}`).text("aborted"))
		require.Equal(t, `["a"]`, k.must("chat.abort", `{"sessionKey":"main","runId":"a"}`).text("runIds"))
		require.Equal(t, "stopped", k.must("agent.wait", `{"runId":"a"}`).text("status"))
		require.Equal(t, "echo: two", k.must("agent.wait", `{"runId":"b"}`).text("text"))
	})
}

func TestAClientThatReconnectsCatchesUp(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		whole := strings.Repeat("word ", 30) + "end"
		c.Model.Script(slowly(whole))
		first := connect(t, c, apptest.Token)
		first.must("chat.send", `{"sessionKey":"main","message":"go","idempotencyKey":"k"}`)
		require.NoError(t, first.ws.CloseNow())
		c.Pass(1500 * time.Millisecond)
		second := connect(t, c, apptest.Token)
		require.Equal(t, []string{"true"}, second.events("chat", "replace"))
		require.Equal(t, `["k"]`, second.must("chat.history", `{"sessionKey":"main"}`).text("openRunIds"))
		c.Pass(5 * time.Minute)
		require.Equal(t, whole, strings.Join(second.events("chat", "deltaText"), ""))

		c.Restart()
		require.Len(t, second.events("shutdown", "reason"), 1)
		require.Equal(t, websocket.StatusServiceRestart, second.closeCode())
		third := connect(t, c, apptest.Token)
		require.Equal(t, "ok", third.must("chat.send", `{"sessionKey":"main","message":"go","idempotencyKey":"k"}`).text("status"))
		require.Equal(t, whole, third.must("agent.wait", `{"runId":"k"}`).text("text"))
		require.Len(t, c.Model.Requests(), 1)
	})
}

func TestASlowClientIsDroppedAndStallsNobody(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		slow, quick := connect(t, c, apptest.Token), connect(t, c, apptest.Token)
		slow.stall <- struct{}{}
		began := time.Now()
		for range 12 {
			quick.must("chat.inject", `{"sessionKey":"main","message":"`+strings.Repeat("x", 1<<20)+`"}`)
		}
		require.Len(t, quick.events("chat", "state"), 12)
		require.Zero(t, time.Since(began))
		<-slow.stall
		require.Error(t, slow.ended())
		require.Len(t, slow.events("chat", "state"), 1)
	})
}

func TestApprovalsAreEventsAndNeedTheirScope(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		writer := connect(t, c, apptest.Token, rpc.Write)
		c.Model.Script(fakemodel.Call("exec", `{"command":"echo outside","elevated":true}`))
		writer.must("chat.send", `{"sessionKey":"main","message":"go"}`)
		approver := connect(t, c, apptest.Token, rpc.Approvals)
		require.Contains(t, approver.events("exec.approval.requested", "request.command")[0], "echo outside")
		require.Empty(t, writer.events("exec.approval.requested", "id"))
		id := approver.must("exec.approval.list", "{}").text("0.id")
		require.Contains(t, writer.events("chat", finalText)[0], "/approve "+id)
		require.Equal(t, id, writer.events("chat", "approvalId")[0])
		require.Equal(t, "missing scope: operator.approvals", writer.call("chat.send", `{"sessionKey":"main","message":" /Approve `+id+`"}`).text("error.message"))
		require.Equal(t, "missing scope: operator.admin", writer.call("agent.run", `{"message":"/budget 1000"}`).text("error.message"))
		approver.must("exec.approval.resolve", `{"id":"`+id+`","decision":"deny"}`)
		require.Equal(t, []string{"deny"}, approver.events("exec.approval.resolved", "decision"))
		require.Contains(t, writer.events("chat", "state"), "final")
	})
}

func TestJSONRPCOverASocket(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		k := dial(t, c, "/rpc", http.Header{"Authorization": {"Bearer " + apptest.Token}})
		last := func() value { frames := k.received(); return frames[len(frames)-1] }
		k.write(`[{"jsonrpc":"2.0","id":1,"method":"agent.run","params":{"message":"one","stream":true}},{"jsonrpc":"2.0","id":2,"method":"helth"}]`)
		require.Equal(t, "echo: one", last().text("0.result.text"))
		require.Equal(t, "-32601", last().text("1.error.code"))
		var methods []string
		for _, frame := range k.received() {
			methods = append(methods, frame.text("method"))
		}
		require.Subset(t, methods, []string{"event", "chat", "agent"})
		k.write(`{`)
		require.Equal(t, "-32700", last().text("error.code"))

		k = dial(t, c, "/rpc", nil)
		require.Equal(t, "connect.challenge", last().text("method"))
		k.write(`{"jsonrpc":"2.0","id":1,"method":"connect","params":{"auth":{"token":"` + apptest.Token + `"}}}`)
		require.Equal(t, "hello-ok", last().text("result.type"))
	})
}

func TestASocketOutlastsAConfigEditButNotItsToken(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		owner, member := connect(t, c, apptest.Token), connect(t, c, memberToken(c))
		owner.must("sessions.subscribe", "{}")
		require.Equal(t, "night-shift", owner.must("agents.create", `{"name":"Night shift"}`).text("agentId"))
		require.Equal(t, "echo: hi", owner.must("agent", `{"agentId":"night-shift","message":"hi"}`).text("result.payloads.0.text"))
		require.Equal(t, []string{"agent:night-shift:main"}, owner.events("sessions.changed", "sessionKey"))
		owner.must("agents.delete", `{"agentId":"night-shift"}`)
		require.Nil(t, owner.must("agents.list", "{}").at("agents.1").v)

		owner.must("tokens.revoke", `{"name":"app"}`)
		require.NoError(t, c.Reconfigure(`gateway: { auth: { token: "another-token-0123456789" } }`))
		require.Contains(t, owner.call("health", "{}").text("error.message"), "no longer holds")
		c.Pass(time.Second)
		require.Equal(t, websocket.StatusPolicyViolation, member.closeCode())
		require.Equal(t, websocket.StatusPolicyViolation, owner.closeCode())
	})
}

func TestTheEventsOfALongReplyGrowWithItsLength(t *testing.T) {
	apptest.Run(t, `models: { providers: { fake: { baseUrl: "http://127.0.0.1:9070/v1" } } }`, func(t *testing.T, c *apptest.Chela) {
		defer c.Net.Serve("127.0.0.1:9070", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/chat/completions" {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for range 512 {
				fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", strings.Repeat("x", 1<<10))
				_ = http.NewResponseController(w).Flush()
				time.Sleep(200 * time.Millisecond)
			}
			fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
		}))()
		owner := connect(t, c, apptest.Token)
		owner.must("chat.send", `{"sessionKey":"main","message":"go"}`)
		c.Pass(5 * time.Minute)
		texts := owner.events("chat", finalText)
		require.Greater(t, len(texts), 50)
		require.Less(t, len(strings.Join(texts, "")), 20*512<<10)
		require.Equal(t, 512<<10, len(strings.Join(owner.events("chat", "deltaText"), "")))
	})
}
