package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const maxDescription = 4000

// adopt makes a tool of a server's.
func (s *Server) adopt(remote remoteTool) (*tool.Tool, error) {
	schema, err := readSchema(remote.Schema)
	if err != nil {
		return nil, fmt.Errorf("its schema cannot be used: %w", err)
	}
	return &tool.Tool{
		Description: textfile.Head(cmp.Or(remote.Description, remote.Name), maxDescription), Schema: schema,
		ReadOnly: remote.ReadOnly && s.settings.TrustHints,
		// Providers refuse a whole request that has such a schema among its tools.
		OnDemand: len(schema.AnyOf)+len(schema.OneOf)+len(schema.AllOf)+len(schema.Enum) > 0 || schema.Not != nil || schema.Ref != "",
		Run: func(ctx context.Context, _ *turn.Turn, args codec.Raw) (string, error) {
			result, err := request(ctx, s, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
				return session.CallTool(ctx, &sdk.CallToolParams{Name: remote.Name, Arguments: args})
			})
			if err != nil {
				return "", err
			}
			text := render(ctx, result.Content...)
			if text == "" && result.StructuredContent != nil {
				data, _ := codec.Marshal(result.StructuredContent) // It came as JSON, so it encodes.
				text = string(data)
			}
			if result.IsError {
				return "", errors.New(cmp.Or(text, "the tool failed and did not say why"))
			}
			return cmp.Or(text, "Done, with no output."), nil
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

func readSchema(raw codec.Raw) (*jsonschema.Schema, error) {
	var tree any
	if err := codec.Unmarshal(raw, &tree); err != nil {
		return nil, err
	}
	repairSchema(tree)
	schema := &jsonschema.Schema{}
	if tree != nil {
		data, _ := codec.Marshal(tree) // It was just decoded, so it encodes.
		if err := schema.UnmarshalJSON(data); err != nil {
			return nil, err
		}
	}
	schema.Type = cmp.Or(schema.Type, "object")
	if schema.Type != "object" {
		return nil, fmt.Errorf("its arguments are of type %s, not an object", schema.Type)
	}
	schema.Types = nil
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	if strings.Contains(schema.Schema, "draft-07") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = "" // The validator knows only one draft, and assumes it when none is named.
	}
	_, err := schema.Resolve(nil)
	return schema, err
}

// repairSchema leaves to the server the patterns that Go cannot compile, such as lookaheads,
// and gives each array the items that providers insist on.
func repairSchema(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			repairSchema(item)
		}
	case map[string]any:
		if pattern, ok := node["pattern"].(string); ok {
			if _, err := regexp.Compile(pattern); err != nil {
				delete(node, "pattern")
			}
		}
		if node["type"] == "array" && node["items"] == nil {
			node["items"] = map[string]string{"description": "any value"}
		}
		for key, child := range node {
			if key != "const" && key != "enum" {
				repairSchema(child)
			}
		}
	}
}
