package socket_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
)

func TestADevicesLife(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		owner := connect(t, c, apptest.Token)
		knock := func(token string) (*client, value) {
			k := dial(t, c, "/", nil)
			return k, k.asDevice("phone", token, rpc.Admin, rpc.Read)
		}
		_, answer := knock("")
		code := answer.text("error.details.requestId")
		require.Regexp(t, `^[A-Z2-9]{8}$`, code)
		require.Equal(t, []string{code}, owner.events("device.pair.requested", "requestId"))
		require.Equal(t, "missing scope: operator.admin", connect(t, c, apptest.Token, rpc.Pairing).call("device.pair.approve", `{"requestId":"`+code+`"}`).text("error.message"))
		id := owner.must("device.pair.approve", `{"requestId":"`+strings.ToLower(code)+`","scopes":["operator.read"]}`).text("deviceId")
		require.Equal(t, []string{"approved"}, owner.events("device.pair.resolved", "decision"))

		phone, answer := knock("")
		token := answer.text("payload.auth.deviceToken")
		require.Equal(t, `["operator.read"]`, answer.text("payload.auth.scopes"))
		require.NotContains(t, answer.text("payload.features.methods"), "chat.send")
		require.Equal(t, "missing scope: operator.write", phone.call("chat.send", `{"message":"hi"}`).text("error.message"))
		require.Equal(t, "AUTH_TOKEN_MISMATCH", dial(t, c, "/", nil).asDevice("thief", token).text("error.details.code"), "a token is nothing without its key")

		rotated := owner.must("device.token.rotate", `{"deviceId":"`+id[:8]+`"}`).text("token")
		require.Equal(t, "false", phone.call("health", "{}").text("ok"))
		_, answer = knock(token)
		require.Equal(t, "AUTH_TOKEN_MISMATCH", answer.text("error.details.code"))
		phone, answer = knock(rotated)
		require.Equal(t, "true", answer.text("ok"))

		owner.must("device.token.revoke", `{"deviceId":"`+id+`"}`)
		c.Ask("not for the phone")
		c.Pass(time.Second)
		require.Empty(t, phone.events("chat", "state"))
		require.Equal(t, websocket.StatusPolicyViolation, phone.closeCode())
		_, answer = knock("")
		require.Equal(t, "NOT_PAIRED", answer.text("error.code"))
		require.Equal(t, "true", owner.must("device.pair.list", "{}").text("paired.0.revoked"))
		owner.must("device.pair.remove", `{"deviceId":"`+id+`"}`)
		require.Equal(t, "[]", owner.must("device.pair.list", "{}").text("paired"))
	})
}

func TestLockingADeviceOutEndsItsTurnsAndNoOthers(t *testing.T) {
	for _, method := range []string{"device.token.revoke", "device.pair.remove"} {
		t.Run(method, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				owner := connect(t, c, apptest.Token)
				code := dial(t, c, "/", nil).asDevice("phone", "", rpc.Admin).text("error.details.requestId")
				id := owner.must("device.pair.approve", `{"requestId":"`+code+`"}`).text("deviceId")
				phone := dial(t, c, "/", nil)
				phone.asDevice("phone", "", rpc.Admin)
				c.Model.Script(slowly("never finished"))
				phone.must("chat.send", `{"sessionKey":"main","message":"one","idempotencyKey":"a"}`)
				phone.must("chat.send", `{"sessionKey":"main","message":"two","idempotencyKey":"b"}`)
				owner.must("chat.send", `{"sessionKey":"main","message":"three","idempotencyKey":"c"}`)
				owner.must(method, `{"deviceId":"`+id+`"}`)
				require.Equal(t, "stopped", owner.must("agent.wait", `{"runId":"a"}`).text("status"))
				require.Equal(t, "stopped", owner.must("agent.wait", `{"runId":"b"}`).text("status"))
				require.Equal(t, "echo: three", owner.must("agent.wait", `{"runId":"c"}`).text("text"))
			})
		})
	}
}

func TestThreeCodesWaitAtMostAndForAnHour(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		ask := func(name string) value { return dial(t, c, "/", nil).asDevice(name, "").at("error") }
		first := ask("a").text("details.requestId")
		require.Equal(t, first, ask("a").text("details.requestId"))
		second := ask("b").text("details.requestId")
		ask("c")
		require.Contains(t, ask("d").text("message"), "three devices are waiting")
		apptest.Call(c, device.RejectMethod, device.Decision{Code: second})
		require.Len(t, ask("d").text("details.requestId"), 8)
		c.Pass(time.Hour)
		_, err := device.ApproveMethod.Call(t.Context(), c.Client(), device.Decision{Code: first})
		require.ErrorContains(t, err, "A code lasts one hour")
		require.Len(t, ask("a").text("details.requestId"), 8)
	})
}

func TestOnlyOwnAndListedPagesMayConnect(t *testing.T) {
	apptest.Run(t, `gateway: { controlUi: { allowedOrigins: ["https://home.example/"] } }`, func(t *testing.T, c *apptest.Chela) {
		for _, origin := range []string{"https://evil.example", "http://127.0.0.1:18790", "null"} {
			_, err := tryDial(t, c, "/", http.Header{"Origin": {origin}})
			require.ErrorContains(t, err, "403", origin)
		}
		_, _, err := websocket.Dial(t.Context(), apptest.URL, &websocket.DialOptions{ //nolint:bodyclose // Dial closes the body.
			HTTPClient: c.Net.Client(), Host: "rebound.example:18789", HTTPHeader: http.Header{"Origin": {"http://rebound.example:18789"}},
		})
		require.ErrorContains(t, err, "403")
		for _, origin := range []string{apptest.URL, "https://home.example"} {
			page := http.Header{"Origin": {origin}}
			token := dial(t, c, "/", page).asDevice("page", apptest.Token).text("payload.auth.deviceToken")
			require.Equal(t, "true", dial(t, c, "/", page).asDevice("page", token).text("ok"))
		}
	})
}

func TestGuessingIsLimitedButAStaleTokenLocksNobodyOut(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		try := func(token string) string {
			return dial(t, c, "/", nil).call("connect", `{"auth":{"token":"`+token+`"}}`).text("error.details.code")
		}
		for range 20 {
			require.Equal(t, "AUTH_TOKEN_MISMATCH", try("stale"))
		}
		connect(t, c, apptest.Token)
		for i := range 9 {
			try(fmt.Sprint("guess", i))
		}
		require.Equal(t, "AUTH_RATE_LIMITED", try(apptest.Token))
		_, err := monitor.StatusMethod.Call(t.Context(), c.Client(), rpc.None{})
		require.ErrorContains(t, err, "429")
		c.Pass(5*time.Minute + time.Second)
		connect(t, c, apptest.Token)
	})
}

func TestAConnectionHasLimits(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		old, mute, large := dial(t, c, "/", nil), dial(t, c, "/", nil), dial(t, c, "/", nil)
		require.Equal(t, "4", old.call("connect", `{"minProtocol":2,"maxProtocol":2}`).text("error.details.expectedProtocol"))
		require.Equal(t, websocket.StatusProtocolError, old.closeCode())
		_ = large.ws.Write(t.Context(), websocket.MessageText, make([]byte, 65<<10))
		require.Equal(t, websocket.StatusMessageTooBig, large.closeCode())
		c.Pass(10 * time.Second)
		require.Error(t, mute.ended())

		hasty, began := connect(t, c, apptest.Token), time.Now()
		for range 300 {
			hasty.write(`nonsense`)
		}
		require.InDelta(t, 2, time.Since(began).Seconds(), 0.1)
		require.Contains(t, hasty.received()[2].text("error.message"), "A call looks like")
	})
}

func TestARecordedSignatureHoldsOnlyForWhatItSigned(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Stop()
		var proof device.Proof
		require.NoError(t, codec.Unmarshal([]byte(capture(t, "tui")[0][1].text("frame.params.device")), &proof))
		c.Pass(time.Until(time.UnixMilli(proof.SignedAt)))
		claim := device.Claim{ClientID: "gateway-client", ClientMode: "ui", Role: "operator", Scopes: []string{rpc.Admin}, Token: "placeholder-gateway-token"}
		require.Equal(t, "device-nonce-mismatch", proof.Verify(claim, "another").Reason)
		require.Nil(t, proof.Verify(claim, proof.Nonce))
		claim.Scopes = []string{rpc.Read}
		require.Equal(t, "device-signature", proof.Verify(claim, proof.Nonce).Reason)
	})
}
