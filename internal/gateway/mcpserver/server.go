// Package mcpserver offers Chela to MCP clients. Each request becomes a call of the
// gateway's methods, so a client can do what its token can, and no more.
package mcpserver

import (
	"context"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// Options say what a client talks to.
type Options struct {
	// Agent is the default one if empty.
	Agent string
	// Session is shared by all tool calls. If it is empty, each has its own.
	Session string
}

// Connect returns a client of the gateway, for use until done is called.
type Connect func(context.Context) (client *rpc.Client, done func(), err error)

// A bridge serves MCP by calling the methods: through connect if that is set, and otherwise in this process.
type bridge struct {
	Options
	connect Connect
	table   rpc.Table
	caller  rpc.Caller
}

// Handler answers one HTTP request of a caller. It keeps no state between requests,
// so that clients outlast a restart and a revoked token stops working at once.
func Handler(table rpc.Table, caller rpc.Caller) http.Handler {
	return http.NewCrossOriginProtection().Handler(sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server {
		query := r.URL.Query()
		return bridge{Options: Options{query.Get("agent"), query.Get("session")}, table: table, caller: caller}.server()
	}, &sdk.StreamableHTTPOptions{
		Stateless: true, PropagateRequestCancellation: true,
		// This protection would refuse a reverse proxy, and the token already guards against rebinding.
		DisableLocalhostProtection: true,
	}))
}

// Serve answers one client until its input ends.
func Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser, connect Connect, o Options) error {
	return bridge{Options: o, connect: connect}.server().Run(ctx, &sdk.IOTransport{Reader: in, Writer: out})
}

func call[Params, Result any](ctx context.Context, b bridge, method rpc.Method[Params, Result], params Params, observe func(turn.Event)) (result Result, err error) {
	if b.connect == nil {
		b.caller.Notify, b.caller.Streaming = observe, observe != nil
		return method.Local(ctx, b.table, b.caller, params)
	}
	client, done, err := b.connect(ctx)
	if err != nil {
		return result, err
	}
	defer done()
	return method.Stream(ctx, client, params, observe)
}

func (b bridge) server() *sdk.Server {
	server := sdk.NewServer(mcp.Identity(), &sdk.ServerOptions{
		Instructions: "Chela is a personal assistant. Use " + askName + " to talk to it, or call its tools yourself.",
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Resources: &sdk.ResourceCapabilities{}, Prompts: &sdk.PromptCapabilities{}},
	})
	for _, kind := range []string{"memory", "skills", "sessions"} {
		server.AddResourceTemplate(&sdk.ResourceTemplate{Name: kind, URITemplate: "chela://" + kind + "/{+name}", MIMEType: "text/markdown"}, b.readResource)
	}
	// The lists depend on the moment and the role, so nothing else is registered.
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			switch req := req.(type) {
			case *sdk.ListToolsRequest:
				return answer(b.listTools(ctx))
			case *sdk.CallToolRequest:
				return answer(b.callTool(ctx, req))
			case *sdk.ListResourcesRequest:
				return answer(b.listResources(ctx))
			case *sdk.ListPromptsRequest:
				return answer(b.listPrompts(ctx))
			case *sdk.GetPromptRequest:
				return answer(b.getPrompt(ctx, req.Params))
			}
			return next(ctx, method, req)
		}
	})
	return server
}

func answer(result sdk.Result, err error) (sdk.Result, error) {
	if err != nil {
		return nil, protocolError(err)
	}
	return result, nil
}

func protocolError(err error) error {
	e := rpc.AsError(err)
	return &jsonrpc.Error{Code: int64(e.Code), Message: e.Message}
}

// uncached keeps what one role sees from being served to another.
var uncached = sdk.Cacheable{CacheScope: "private"}
