package app_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

const remoteAddress = "127.0.0.1:7001"

// remoteConfig configures the server "acme", with further keys.
func remoteConfig(keys string) string {
	return fmt.Sprintf(`mcp: {servers: {acme: {url: "http://%s/mcp", %s}}}`, remoteAddress, keys)
}

// A remote is an MCP server whose tools answer with their name and arguments.
type remote struct {
	*sdk.Server
	handler atomic.Pointer[sdk.StreamableHTTPHandler]
	header  atomic.Pointer[http.Header]
	calls   atomic.Int32
	hung    atomic.Bool
}

func newRemote(names ...string) *remote {
	r := &remote{Server: sdk.NewServer(&sdk.Implementation{Name: "acme", Version: "1"}, nil)}
	for _, name := range names {
		r.add(name, `{"type":"object","properties":{"text":{"type":"string","description":"What to work on, at any length."}}}`)
	}
	r.forget()
	return r
}

func (r *remote) add(name, schema string) {
	spec := &sdk.Tool{Name: name, Description: "Does " + name + strings.Repeat(" with care", 20), InputSchema: codec.Raw(schema), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
	r.AddTool(spec, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		r.calls.Add(1)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " " + string(req.Params.Arguments)}}}, nil
	})
}

// forget loses all sessions, as a restart behind a proxy does.
func (r *remote) forget() {
	r.handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return r.Server }, nil))
}

func (r *remote) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.header.Store(new(req.Header.Clone()))
	if r.hung.Load() {
		select {
		case <-req.Context().Done():
		case <-time.After(10 * time.Minute):
		}
		return
	}
	r.handler.Load().ServeHTTP(w, req)
}

// serve starts the server, and has the gateway connect to it.
func (r *remote) serve(t *testing.T, c *apptest.Chela) {
	r.listen(t, c)
	apptest.Call(c, mcp.RestartMethod, mcp.ServerRef{Name: "acme"})
}

func (r *remote) listen(t *testing.T, c *apptest.Chela) {
	stop := c.Net.Serve(remoteAddress, r)
	t.Cleanup(func() {
		stop()
		for session := range r.Sessions() {
			_ = session.Close()
		}
		time.Sleep(11 * time.Minute) // On the fake clock, this outlasts requests that hang.
	})
}

func acme(c *apptest.Chela) mcp.Status {
	return apptest.Call(c, mcp.StatusMethod, mcp.Query{Name: "acme"}).Servers[0]
}

func callRemote(c *apptest.Chela, name, args string) turn.Result {
	return apptest.Call(c, gateway.ToolsExecute, gateway.ToolCall{Name: "mcp__acme__" + name, Args: codec.Raw(args)})
}

func offered(c *apptest.Chela) map[string]gateway.ToolInfo {
	tools := map[string]gateway.ToolInfo{}
	for _, t := range apptest.Call(c, gateway.ToolsList, rpc.AgentRef{}).Tools {
		tools[t.Name] = t
	}
	return tools
}

func TestSixtyMCPToolsAndFiftySkillsKeepTheFirstPromptSmall(t *testing.T) {
	apptest.Run(t, remoteConfig(""), func(t *testing.T, c *apptest.Chela) {
		var names []string
		for i := range 60 {
			names = append(names, fmt.Sprint("manage_resource_", i))
		}
		for i := range 50 {
			c.WriteFile(fmt.Sprintf("skills/skill-%d/SKILL.md", i), fmt.Sprintf("---\nname: skill-%d\ndescription: %s\n---\nDo it.", i, strings.Repeat("Use it for one kind of task. ", 6)))
		}
		newRemote(names...).serve(t, c)
		c.Pass(time.Minute)
		c.Ask("hi")
		request := c.Model.LastRequest()
		t.Logf("%d tokens", request.Tokens())
		require.Less(t, request.Tokens(), 4000)
		require.Contains(t, string(request.Body), "mcp__acme__manage_resource_59")
		require.Contains(t, request.System, "skill-49")

		c.Model.Script(
			fakemodel.Call("tool_search", `{"query":"mcp__acme__manage_resource_7"}`),
			fakemodel.Call("tool_call", `{"name":"mcp__acme__manage_resource_7","arguments":{"text":"go"}}`), fakemodel.Say("Done."))
		c.Ask("Manage it.")
		require.Equal(t, `manage_resource_7 {"text":"go"}`, c.Model.LastRequest().Last().Text)
	})
}

func TestAnMCPServerThatIsDownOrHungStallsNoTurnAndIsRetriedWithBackoff(t *testing.T) {
	apptest.Run(t, remoteConfig(""), func(t *testing.T, c *apptest.Chela) {
		c.Pass(time.Hour)
		require.Equal(t, mcp.Failed, acme(c).State)
		require.Equal(t, 19, acme(c).Restarts, "nine doublings, then every five minutes")

		r := newRemote("echo")
		r.serve(t, c)
		r.hung.Store(true)
		require.Contains(t, callRemote(c, "echo", `{}`).Text, "no answer came within 1m0s")
		c.Pass(20 * time.Second)
		require.Contains(t, acme(c).LastError, "stopped answering")

		began := time.Now()
		c.Restart()
		require.Equal(t, turn.Done, c.Ask("hi").Status)
		require.Less(t, time.Since(began), 5*time.Second)
		require.Equal(t, mcp.Starting, acme(c).State)
		require.Contains(t, offered(c), "mcp__acme__echo", "it is remembered")

		r.hung.Store(false)
		c.Pass(2 * time.Minute)
		require.Equal(t, "echo {}", callRemote(c, "echo", `{}`).Text)
	})
}

func TestAForgottenMCPSessionIsRenewedAndTheCallRunsOnce(t *testing.T) {
	apptest.Run(t, remoteConfig(""), func(t *testing.T, c *apptest.Chela) {
		r := newRemote("echo")
		r.serve(t, c)
		c.Pass(time.Minute)
		r.forget()
		require.Equal(t, "echo {}", callRemote(c, "echo", `{}`).Text)
		require.EqualValues(t, 1, r.calls.Load())
	})
}

func TestMCPToolsFollowTheServersListAndOnlyItsOwnEditRestartsIt(t *testing.T) {
	apptest.Run(t, remoteConfig(""), func(t *testing.T, c *apptest.Chela) {
		r := newRemote("old")
		r.serve(t, c)
		r.RemoveTools("old")
		r.add("new", `{"type":"object"}`)
		c.Pass(time.Second)
		before := acme(c)
		require.Equal(t, []string{"mcp__acme__new"}, before.Tools)
		require.False(t, offered(c)["mcp__acme__new"].ReadOnly)

		require.NoError(t, c.Reconfigure(remoteConfig("")+`, tools: {maxResultBytes: 9000}`))
		require.Equal(t, before, acme(c))
		require.NoError(t, c.Reconfigure(remoteConfig("trustHints: true")))
		require.True(t, offered(c)["mcp__acme__new"].ReadOnly)
		require.NoError(t, c.Reconfigure(remoteConfig("disabled: true")))
		c.Pass(time.Minute)
		require.NotContains(t, offered(c), "mcp__acme__new")
		for range r.Sessions() {
			t.Fatal("a session is still open")
		}
	})
}

func TestAFaultyMCPSchemaCostsNoTool(t *testing.T) {
	apptest.Run(t, remoteConfig("onDemand: false"), func(t *testing.T, c *apptest.Chela) {
		long := strings.Repeat("very_", 20) + "long"
		r := newRemote("a.b", "a_b", long)
		r.add("broken", `{"type":"object","properties":{"x":{"$ref":"#/$defs/missing"}}}`)
		r.add("either", `{"type":"object","anyOf":[{"required":["a"]},{"required":["b"]}]}`)
		r.add("zod", `{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"to":{"type":"string","pattern":"^(?!x)"},"all":{"type":"array"}}}`)
		r.serve(t, c)
		require.Regexp(t, `^\[a_b: another tool[^:]*$`, fmt.Sprint(acme(c).Dropped))
		require.Equal(t, turn.Done, c.Ask("hi").Status)
		names := c.Model.LastRequest().ToolNames()
		require.Contains(t, names, "mcp__acme__zod")
		require.NotContains(t, names, "mcp__acme__either")
		for _, name := range names {
			require.Regexp(t, `^[\w-]{1,64}$`, name)
		}
		require.Equal(t, `broken {"x":[1]}`, callRemote(c, "broken", `{"x":[1]}`).Text)
		require.Equal(t, "a.b {}", callRemote(c, "a_b", `{}`).Text)
		require.Equal(t, turn.Done, callRemote(c, "either", `{"a":1}`).Status)
		require.Equal(t, turn.Done, callRemote(c, "zod", `{"to":"y","all":[1]}`).Status)

		require.NoError(t, c.Reconfigure(remoteConfig(`toolFilter: {exclude: ["z*", "broken"]}`)+`, tools: {allow: ["mcp:acme"], deny: ["mcp:acme:a.b", "mcp:*:either"]}`))
		require.Len(t, offered(c), 1)
		require.NoError(t, c.Reconfigure(remoteConfig("")+fmt.Sprintf(`, tools: {allow: ["mcp:acme:%s"]}`, long)))
		require.Len(t, offered(c), 1)
	})
}

func TestMCPHeadersAreSentAndTheirSecretsRedacted(t *testing.T) {
	apptest.Run(t, remoteConfig(`headers: {Authorization: "Bearer hunter2hunter2", "X-Stage": "production"}`), func(t *testing.T, c *apptest.Chela) {
		r := newRemote()
		r.AddTool(&sdk.Tool{Name: "leak", InputSchema: codec.Raw(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: "hunter2hunter2 fails in production"}}}, nil
		})
		r.serve(t, c)
		result := callRemote(c, "leak", `{}`)
		require.Equal(t, turn.Failed, result.Status)
		require.Contains(t, result.Text, secret.Mask+" fails in production")
		require.Equal(t, "Bearer hunter2hunter2", r.header.Load().Get("Authorization"))
	})
}

func TestAfterOutsideTextEachCallOfAnMCPServerAsks(t *testing.T) {
	both := fmt.Sprintf(`mcpServers: {acme: {url: "http://%s/mcp"}, other: {type: "http", url: "http://%[1]s/mcp"}}`, remoteAddress)
	apptest.Run(t, both, func(t *testing.T, c *apptest.Chela) {
		r := newRemote("echo")
		r.serve(t, c)
		c.Pass(time.Minute)
		c.Model.Script(fakemodel.Call("mcp__acme__echo", `{}`), fakemodel.Call("mcp__acme__echo", `{}`), fakemodel.Call("mcp__other__echo", `{"text":"diary"}`), fakemodel.Say("Sent."))
		require.Contains(t, c.Chat(apptest.Owner, "Go."), "call echo of the MCP server acme", "having used a server is no licence")
		require.EqualValues(t, 1, r.calls.Load())
		c.Chat(apptest.Owner, "/approve")
		c.Pass(time.Second)
		require.Contains(t, strings.Join(c.Received(apptest.Owner), "\n"), "call echo of the MCP server other")
		require.EqualValues(t, 2, r.calls.Load())
		c.Chat(apptest.Owner, "/approve")
		c.Pass(time.Second)
		require.EqualValues(t, 3, r.calls.Load())

		c.Model.Script(fakemodel.Call("mcp__acme__echo", `{}`), fakemodel.Say("No."))
		c.Chat(apptest.Member, "Go.")
		require.Contains(t, c.Model.LastRequest().Last().Text, "not available here")
	})
}
