package mcpserver

import (
	"cmp"
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	askName   = "ask_agent"
	askSchema = `{"type":"object","required":["message"],"properties":{"message":{"type":"string"},` +
		`"session":{"type":"string","description":"the conversation to continue or start"}}}`
	askSession = "mcp"
)

func (b bridge) listTools(ctx context.Context) (*sdk.ListToolsResult, error) {
	list, err := call(ctx, b, gateway.ToolsList, rpc.AgentRef{Agent: b.Agent}, nil)
	tools := []*sdk.Tool{{
		Name: askName, InputSchema: codec.Raw(askSchema),
		Description: "Send Chela a message and get its reply. It has its own memory and tools, and remembers the conversation.",
	}}
	for _, t := range list.Tools {
		tools = append(tools, &sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Parameters, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.ReadOnly}})
	}
	return &sdk.ListToolsResult{Tools: tools, Cacheable: uncached}, err
}

func (b bridge) callTool(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	var result turn.Result
	var err error
	var ask struct {
		Message string `json:"message"`
		Session string `json:"session"`
	}
	args := codec.Raw(req.Params.Arguments)
	if args.Kind() == 'n' {
		args = nil
	}
	switch {
	case req.Params.Name != askName:
		result, err = call(ctx, b, gateway.ToolsExecute, gateway.ToolCall{Name: req.Params.Name, Args: args, Agent: b.Agent, Session: b.Session}, progress(ctx, req))
	case codec.Unmarshal(args, &ask) != nil || ask.Message == "":
		result.Text = `The arguments look like {"message":"What is on today?"}.`
	default:
		run := gateway.RunParams{Message: ask.Message, Agent: b.Agent, Session: cmp.Or(ask.Session, b.Session, askSession)}
		result, err = call(ctx, b, gateway.AgentRun, run, progress(ctx, req))
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: result.Text}}, IsError: result.Status != turn.Done}, err
}

// progress tells a client that asks for it which tool runs, and what waits for approval.
func progress(ctx context.Context, req *sdk.CallToolRequest) func(turn.Event) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var steps float64
	return func(e turn.Event) {
		if e.Kind == turn.EventToolStart {
			e.Text = "Running " + e.Tool
		} else if e.Kind != turn.EventApproval {
			return
		}
		steps++
		// Lost progress does no harm, since the result follows.
		_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: e.Text})
	}
}
