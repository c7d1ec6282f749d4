package mcp

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/foreign"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const maxDescription = 4000

// adopt makes a tool of a server's.
func (s *Server) adopt(remote remoteTool) (*tool.Tool, error) {
	schema, err := foreign.Schema(remote.Schema)
	if err != nil {
		return nil, fmt.Errorf("its schema cannot be used: %w", err)
	}
	return &tool.Tool{
		Description: textfile.Head(cmp.Or(remote.Description, remote.Name), maxDescription), Schema: schema,
		ReadOnly: remote.ReadOnly && s.settings.TrustHints,
		OnDemand: !fitsRequests(schema), External: true, ChecksArguments: true,
		Run: func(ctx context.Context, t *turn.Turn, args codec.Raw) (string, error) {
			decoded, note, err := request(ctx, s, t, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
				return session.CallTool(ctx, &sdk.CallToolParams{Name: remote.Name, Arguments: args})
			})
			if err != nil {
				return "", err
			}
			result, err := resultOf(decoded)
			if err != nil {
				return "", fmt.Errorf("the tool has run, but its result cannot be read: %w", err)
			}
			text, err := result.Text(ctx)
			if err != nil && note != "" {
				return "", fmt.Errorf("%w\n%s", err, note)
			} else if err != nil {
				return "", err
			}
			return chat.Lines(cmp.Or(text, "Done, with no output."), note), nil
		},
	}, nil
}

// needs judges a call by the server's `approval`, and otherwise by its tool's class. A server is
// outside the sandbox, so a tool that is not known to only read is taken to carry data out.
func (s *Server) needs(t *tool.Tool, name string) func(context.Context, *turn.Turn, codec.Raw) ([]tool.Need, error) {
	class := t.Class
	switch s.settings.Approval {
	case "never":
		class = tool.Reads
	case "always":
		class = tool.Speaks
	}
	return func(_ context.Context, _ *turn.Turn, args codec.Raw) ([]tool.Need, error) {
		need, asks := class.Need(fmt.Sprintf("call %s of the MCP server %s with %s", name, s.settings.Name, args), tool.Grant(t.Name))
		if !asks {
			return nil, nil
		}
		if need.AfterUntrusted {
			need.Within = "mcp:" + s.settings.Name // A stored grant may cover a whole server.
		}
		return []tool.Need{need}, nil
	}
}

var parameterName = lazy.Regexp(`^[\w.-]{1,64}$`)

// fitsRequests reports whether a schema may stand among a request's tools. Providers refuse the
// whole request for a union at the top of one, and Anthropic for a name such as "$filter".
func fitsRequests(s *jsonschema.Schema) bool {
	for name := range s.Properties {
		if !parameterName().MatchString(name) {
			return false
		}
	}
	return len(s.AnyOf)+len(s.AllOf)+len(s.Enum) == 0 && s.Not == nil && s.Ref == ""
}
