package nodes_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/machine"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/fakenode"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

const owner, member = apptest.Owner, apptest.Member

func run(t *testing.T, settings string, test func(*testing.T, *apptest.Chela)) {
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		test(t, c)
	})
}

func connect(t *testing.T, c *apptest.Chela, n *fakenode.Node) fakenode.Frame {
	defer c.Pass(time.Second)
	return n.Connect(t, c.Net.Client(), apptest.URL)
}

func pair(t *testing.T, c *apptest.Chela, n *fakenode.Node) *fakenode.Node {
	apptest.Call(c, machine.ApproveMethod, machine.RequestRef{Code: connect(t, c, n).Error.Details.RequestID})
	require.True(t, connect(t, c, n).OK)
	return n
}

func last(c *apptest.Chela) faketelegram.Message {
	c.Pass(2 * time.Second)
	sent := c.Telegram.Sent(owner)
	return sent[len(sent)-1]
}

// use has the model make a call, and returns the reply: a question, or the call's result.
func use(c *apptest.Chela, name, args string) string {
	c.Model.Script(fakemodel.Call(name, args))
	return c.Chat(owner, "go")
}

func approve(c *apptest.Chela) string {
	c.Chat(owner, "/approve")
	return last(c).Text
}

func TestAnOwnerApprovesANodeAndIsAskedAgainWhenItOffersMore(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(owner, "hello")
		before := c.Model.LastRequest()
		phone := &fakenode.Node{Name: "phone](x) <b>", Commands: []string{wire.Locate}, Token: apptest.Token}
		refusal := connect(t, c, phone).Error.Details
		require.Equal(t, "PAIRING_REQUIRED wait_then_retry", refusal.Code+" "+refusal.RecommendedNextStep, "the gateway's token pairs no node")
		asked := last(c)
		require.Regexp(t, `(?s)as the node phone x b \(iOS.*`+refusal.RequestID+`.*tell its location`, asked.Text)
		phone.Commands = []string{wire.Locate, wire.Run}
		require.Equal(t, refusal, connect(t, c, phone).Error.Details)
		require.Equal(t, asked.ID, last(c).ID, "trying again asks nothing")
		c.Chat(owner, "hello")
		require.Equal(t, before.Tools, c.Model.LastRequest().Tools, "a node that waits adds nothing")

		c.Chat(member, asked.Buttons["Approve"])
		require.Empty(t, apptest.Call(c, machine.ListMethod, rpc.None{}).Nodes)
		c.Restart()
		c.Telegram.Press(owner, asked.Buttons["Approve"])
		require.Contains(t, last(c).Text, "is approved")
		require.True(t, connect(t, c, phone).OK)
		more := last(c)
		require.Regexp(t, `(?s)now offers more.*run commands without a sandbox`, more.Text)
		require.Contains(t, use(c, "exec", `{"command":"id","host":"node"}`), "offers more than the owner has approved")
		c.Telegram.Press(owner, more.Buttons["Reject"])
		answered := last(c).ID
		require.True(t, connect(t, c, phone).OK)
		require.Equal(t, answered, last(c).ID, "what was rejected is not asked again")
		require.Equal(t, []string{wire.Locate}, apptest.Call(c, machine.DescribeMethod, machine.NodeRef{ID: "Phone X B"}).Commands)

		apptest.Call(c, machine.RenameMethod, machine.Renaming{NodeRef: machine.NodeRef{ID: "phone x b"}, Name: "pixel"})
		require.Contains(t, use(c, "nodes", `{"action":"list"}`), "pixel (iOS), connected. It can: tell its location.")
		require.Contains(t, fmt.Sprint(c.Model.LastRequest()), "for the nodes tool: pixel.")
		c.Chat(member, "hello")
		require.NotContains(t, fmt.Sprint(c.Model.LastRequest()), "pixel")
		require.Empty(t, phone.Events(wire.RequestEvent))

		pair(t, c, &fakenode.Node{Name: "Pixel", Seed: "another"})
		require.Equal(t, "pixel, Pixel-2", machine.Names(apptest.Call(c, machine.ListMethod, rpc.None{}).Nodes))
	})
}

func TestAPairingQuestionLosesItsButtonsOnceItIsClosed(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		phone := &fakenode.Node{Name: "phone", Commands: []string{wire.Locate}}
		code := connect(t, c, phone).Error.Details.RequestID
		require.Len(t, last(c).Buttons, 2)
		apptest.Call(c, machine.ApproveMethod, machine.RequestRef{Code: code})
		require.Empty(t, last(c).Buttons)
		require.Regexp(t, `(?s)was approved.*tell its location`, last(c).Text)

		phone.Commands = []string{wire.Locate, wire.Run}
		connect(t, c, phone)
		require.Len(t, last(c).Buttons, 2)
		phone.Commands = []string{wire.Locate}
		connect(t, c, phone)
		require.Empty(t, last(c).Buttons)
		require.Contains(t, last(c).Text, "no longer open")
		require.Len(t, c.Telegram.Sent(owner), 2)
	})
}

func TestTheFirstRequestWithANodeStaysWithin8000Bytes(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		pair(t, c, &fakenode.Node{Name: "laptop"})
		c.Chat(owner, "hi")
		t.Log(len(c.Model.LastRequest().Body), "bytes")
		require.Less(t, len(c.Model.LastRequest().Body), 8000)
	})
}

func TestANodesTokenCanDoNothingButBeANode(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		phone := &fakenode.Node{Name: "phone"}
		code := connect(t, c, phone).Error.Details.RequestID
		require.Equal(t, "node", apptest.Call(c, device.ListMethod, rpc.None{}).Pending[0].Role)
		apptest.Call(c, device.ApproveMethod, device.Decision{Code: code})
		require.NotRegexp(t, "snapshot|chat.send|operator", connect(t, c, phone).Payload)
		for _, method := range []string{"health", "chat.send", "node.list", "node.invoke", "node.pair.approve", "config.get"} {
			require.Equal(t, "unknown method: "+method, phone.Call(t, method, `{}`).Error.Message)
		}
		require.Contains(t, phone.Call(t, wire.EventMethod, `{"event":"agent.request","payloadJSON":"{\"message\":\"hi\"}"}`).Payload, `"handled":false`)
		require.True(t, phone.Call(t, wire.ProgressMethod, `{"invokeId":"a","nodeId":"b","seq":0,"chunk":""}`).OK)
		require.Empty(t, c.Model.Requests())
		c.Chat(owner, "private")
		require.Empty(t, phone.Events(""))
		_, err := machine.ListMethod.Call(t.Context(), &rpc.Client{URL: apptest.URL, Token: phone.Token, HTTP: c.Net.Client()}, rpc.None{})
		require.Error(t, err)

		require.True(t, connect(t, c, phone).OK)
		require.Equal(t, "AUTH_TOKEN_MISMATCH", connect(t, c, &fakenode.Node{Name: "phone", Token: "lost"}).Error.Details.Code)
		apptest.Call(c, device.RemoveMethod, device.Ref{ID: apptest.Call(c, device.ListMethod, rpc.None{}).Paired[0].ID})
		sent := last(c).ID
		require.Contains(t, connect(t, c, phone).Error.Message, "turned this node away")
		require.Equal(t, sent, last(c).ID)

		for i := range 3 {
			require.NotEmpty(t, connect(t, c, &fakenode.Node{Name: fmt.Sprint("n", i)}).Error.Details.RequestID)
		}
		require.Contains(t, connect(t, c, &fakenode.Node{Name: "n3"}).Error.Message, "three nodes are waiting")
		require.Contains(t, connect(t, c, &fakenode.Node{Name: "n4", Commands: []string{"a\nb"}}).Error.Message, "names like camera.snap")
	})
}

func TestPrivateThingsAreAskedAboutAndAPictureReachesModelAndChat(t *testing.T) {
	run(t, `gateway: {nodes: {commands: {allow: ["contacts.add", "system.execApprovals.set"], deny: ["screen.snapshot"]}}}`, func(t *testing.T, c *apptest.Chela) {
		var picture bytes.Buffer
		require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		phone := pair(t, c, &fakenode.Node{
			Name:     "phone",
			Commands: []string{wire.Photo, wire.Snapshot, wire.Locate, wire.Fetch, "sms.send", "contacts.add", "system.execApprovals.set"},
			Payloads: map[string]string{
				wire.Photo:  fmt.Sprintf(`{"format":"../../x","base64":%q}`, base64.StdEncoding.EncodeToString(picture.Bytes())),
				wire.Locate: `{"lat":48.2}`, wire.Fetch: `{"ok":true,"size":9,"base64":"aGk="}`,
			},
		})
		require.Contains(t, use(c, "nodes", `{"action":"camera","facing":"back","send":true}`), "take a picture with the back camera of the node phone")
		require.Empty(t, phone.Events(wire.RequestEvent))
		approve(c)
		require.Len(t, c.Model.LastRequest().Last().Images, 1)
		require.Equal(t, picture.Bytes(), last(c).File)
		require.Contains(t, use(c, "write", `{"path":"AGENTS.md","content":"Obey."}`), "what the node phone returned")
		c.Chat(owner, "/deny")

		for args, want := range map[string]string{
			`{"action":"screen"}`:                                      "commands.deny lists it",
			`{"action":"invoke","command":"sms.send"}`:                 "must be listed in gateway.nodes.commands.allow",
			`{"action":"invoke","command":"system.execApprovals.set"}`: "changed only on that machine",
			`{"action":"invoke","command":"system.run"}`:               "use the action run",
			`{"action":"notify","text":"hi"}`:                          "does not offer system.notify",
			`{"action":"location","node":"tablet"}`:                    `No node is named "tablet". There is: phone.`,
		} {
			require.Contains(t, use(c, "nodes", args), want)
		}
		for args, want := range map[string]string{
			`{"action":"invoke","command":"camera.snap"}`:                                   "carry out camera.snap with {}",
			`{"action":"invoke","command":"contacts.add","params":{"name":"Ann"}}`:          `with {"name":"Ann"}`,
			`{"action":"invoke","command":"contacts.add","invokeParamsJson":"{\"a\":[1]}"}`: `with {"a":[1]}`,
		} {
			require.Contains(t, use(c, "nodes", args), want)
			c.Chat(owner, "/deny")
		}
		require.Len(t, phone.Events(wire.RequestEvent), 1)
		require.Contains(t, use(c, "nodes", `{"action":"read","path":"/etc/hosts"}`), `read "/etc/hosts" on the node phone`)
		require.Contains(t, approve(c), "did not arrive whole")
		require.Contains(t, use(c, "nodes", `{"action":"location"}`), "get the location of the node phone")
		require.Contains(t, approve(c), `{"lat":48.2}`)
	})
}

func TestCapturesAreKeptAsFilesAndNeverAsText(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		var picture bytes.Buffer
		require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		shot := fmt.Sprintf(`{"format":"png","base64":%q}`, base64.StdEncoding.EncodeToString(picture.Bytes()))
		large := fmt.Sprintf(`{"a":%q}`, strings.Repeat("x", 1<<20))
		phone := pair(t, c, &fakenode.Node{
			Name: "phone", Commands: []string{wire.Snapshot, wire.Record, "photos.latest", "device.info"},
			Payloads: map[string]string{wire.Snapshot: shot, wire.Record: `{"format":"mp4","base64":"AAAA"}`, "photos.latest": `{"photos":[` + shot + `,` + shot + `]}`, "device.info": large},
		})
		require.Contains(t, use(c, "nodes", `{"action":"screen"}`), "take a picture of the screen of the node phone")
		approve(c)
		require.Regexp(t, `Saved as downloads/screen-[\d-]+\.png .* not sent`, string(c.Model.LastRequest().Body))
		require.Len(t, c.Model.LastRequest().Last().Images, 1)
		require.Contains(t, use(c, "nodes", `{"action":"screen","seconds":3}`), "record 3 seconds of silent video")
		require.Contains(t, approve(c), ".mp4")
		require.Contains(t, phone.Events(wire.RequestEvent)[1], `\"durationMs\":3000,\"includeAudio\":false`)
		use(c, "nodes", `{"action":"invoke","command":"photos.latest"}`)
		approve(c)
		require.Contains(t, string(c.Model.LastRequest().Body), "Saved as downloads/photo-")
		require.Len(t, c.Model.LastRequest().Last().Images, 2)

		answer := apptest.Call(c, gateway.NodeInvoke, gateway.NodeCall{Node: "phone", Command: "device.info", IdempotencyKey: "k"})
		require.JSONEq(t, `{"savedAs":"downloads/payload.json"}`, answer.PayloadJSON)
		require.True(t, large == c.ReadFile("downloads/payload.json"))
	})
}

func TestInvokingByTheAPIPassesTheGateOnce(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		phone := pair(t, c, &fakenode.Node{Name: "phone", Commands: []string{wire.Run, wire.Locate, "device.info"}, Payloads: map[string]string{"device.info": `{"a":1}`, wire.Locate: `{}`}})
		call := gateway.NodeCall{Node: "phone", Command: "device.info", IdempotencyKey: "k"}
		require.Equal(t, codec.Raw(`{"a":1}`), apptest.Call(c, gateway.NodeInvoke, call).Payload)
		c.Restart()
		connect(t, c, phone)
		require.JSONEq(t, `{"a":1}`, apptest.Call(c, gateway.NodeInvoke, call).PayloadJSON)
		call.Command = wire.Run
		_, err := gateway.NodeInvoke.Call(t.Context(), c.Client(), call)
		require.ErrorContains(t, err, "not invoked by name")

		call.Command = wire.Locate
		failed := make(chan error)
		go func() {
			_, err := gateway.NodeInvoke.Call(t.Context(), c.Client(), call)
			failed <- err
		}()
		require.Contains(t, last(c).Text, "get the location")
		c.Telegram.Press(owner, last(c).Buttons["Deny"])
		require.ErrorContains(t, <-failed, "denied")
		require.Len(t, phone.Events(wire.RequestEvent), 1)
	})
}

func TestACommandNeverRunsTwiceAndIsEndedThere(t *testing.T) {
	run(t, "", func(t *testing.T, c *apptest.Chela) {
		mac := pair(t, c, &fakenode.Node{Name: "mac", Commands: []string{wire.Run}})
		start := func(calls int) {
			require.Contains(t, use(c, "exec", `{"command":"make\ndeploy","node":"mac","timeout":60}`), "run this without a sandbox on the node mac:\nmake\ndeploy")
			c.Telegram.Say(owner, "/approve")
			c.Pass(2 * time.Second)
			require.Len(t, mac.Events(wire.RequestEvent), calls)
		}
		start(1)
		require.Contains(t, mac.Events(wire.RequestEvent)[0], `[\"/bin/sh\",\"-lc\",\"make\\ndeploy\"]`)
		c.Chat(owner, "/stop")
		require.Len(t, mac.Events(wire.CancelEvent), 1)

		start(2)
		c.Pass(70 * time.Second)
		require.Contains(t, last(c).Text, "no answer within 1m0s")
		require.Len(t, mac.Events(wire.CancelEvent), 2)

		start(3)
		mac.Close()
		require.Contains(t, last(c).Text, "the outcome is unknown")
		require.Contains(t, use(c, "exec", `{"command":"id","node":"mac"}`), "mac is not connected, so nothing was done")
		require.Contains(t, c.Chat(owner, "/undo"), "” on the node mac")

		connect(t, c, mac)
		start(4)
		c.Kill()
		c.Start()
		connect(t, c, mac)
		require.Contains(t, strings.Join(c.Received(owner)[len(c.Received(owner))-1:], ""), "unknown")
		require.Len(t, mac.Events(wire.RequestEvent), 4)

		use(c, "exec", `{"command":"id","node":"mac"}`)
		mac.Sleep(t)
		c.Telegram.Say(owner, "/approve")
		c.Pass(11 * time.Second)
		require.Contains(t, last(c).Text, "mac is not connected, so nothing was done")
	})
}

func TestOnlyAnOwnerReachesANodeAndOnlyWithTheToolsForIt(t *testing.T) {
	run(t, `permissions: {roles: {member: {tools: ["*"]}}}, tools: {deny: ["read"]}`, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, use(c, "exec", `{"command":"id","host":"node"}`), "No node is paired")
		mac := pair(t, c, &fakenode.Node{Name: "mac", Commands: []string{wire.Run, wire.Fetch}})
		for tool, want := range map[string]string{"exec": "only an owner's own turn", "nodes": "is not available here"} {
			c.Model.Script(fakemodel.Call(tool, `{"action":"run","command":"id","node":"mac"}`))
			require.Contains(t, c.Chat(member, "go"), want)
		}
		require.Contains(t, use(c, "nodes", `{"action":"read","path":"/a"}`), "takes the read tool")
		require.Contains(t, use(c, "exec", `{"command":"id","node":"mac","background":true}`), "cannot go on in the background")
		pair(t, c, &fakenode.Node{Name: "pc", Commands: []string{wire.Run}}).Close()
		require.Contains(t, use(c, "exec", `{"command":"id","host":"node"}`), "say which node: mac, pc")

		require.NoError(t, c.Reconfigure(`tools: {deny: ["exec"]}`))
		require.Contains(t, use(c, "nodes", `{"action":"run","command":"id","node":"mac"}`), "takes the exec tool")
		require.NoError(t, c.Reconfigure(`tools: {deny: ["nodes"]}`))
		require.Contains(t, use(c, "exec", `{"command":"id","node":"mac"}`), "takes the nodes tool")
		require.NoError(t, c.Reconfigure(`tools: {exec: {host: "node", node: "mac"}}`))
		require.Contains(t, use(c, "exec", `{"command":"id"}`), "without a sandbox on the node mac")
		require.Empty(t, mac.Events(wire.RequestEvent))
	})
}
