package mcpserver

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

func (b bridge) resources(ctx context.Context) ([]Resource, error) {
	return call(ctx, b, ResourcesList, rpc.AgentRef{Agent: b.Agent}, nil)
}

func (b bridge) read(ctx context.Context, uri string) (ResourceText, error) {
	return call(ctx, b, ResourcesRead, ResourceRef{AgentRef: rpc.AgentRef{Agent: b.Agent}, URI: uri}, nil)
}

func (b bridge) listResources(ctx context.Context) (*sdk.ListResourcesResult, error) {
	all, err := b.resources(ctx)
	result := &sdk.ListResourcesResult{Resources: []*sdk.Resource{}, Cacheable: uncached}
	for _, r := range all {
		result.Resources = append(result.Resources, &sdk.Resource{URI: r.URI, Name: r.Name, Description: r.Description, MIMEType: r.MIME})
	}
	return result, err
}

func (b bridge) readResource(ctx context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	read, err := b.read(ctx, req.Params.URI)
	if err != nil {
		return nil, protocolError(err)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: req.Params.URI, MIMEType: read.MIME, Text: read.Text}}, Cacheable: uncached}, nil
}

func (b bridge) listPrompts(ctx context.Context) (*sdk.ListPromptsResult, error) {
	all, err := b.resources(ctx)
	result := &sdk.ListPromptsResult{Prompts: []*sdk.Prompt{}, Cacheable: uncached}
	for _, r := range all {
		if r.Prompt {
			result.Prompts = append(result.Prompts, &sdk.Prompt{
				Name: r.Name, Description: r.Description, Arguments: []*sdk.PromptArgument{{Name: "input", Description: "what to use the skill for"}},
			})
		}
	}
	return result, err
}

func (b bridge) getPrompt(ctx context.Context, p *sdk.GetPromptParams) (*sdk.GetPromptResult, error) {
	all, err := b.resources(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, r := range all {
		if !r.Prompt {
			continue
		}
		names = append(names, r.Name)
		if r.Name == p.Name {
			skill, err := b.read(ctx, r.URI)
			text := strings.TrimSpace(fmt.Sprintf("Follow this skill now.\n<skill name=%q>\n%s\n</skill>\n%s", r.Name, skill.Text, p.Arguments["input"]))
			return &sdk.GetPromptResult{Description: r.Description, Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: text}}}}, err
		}
	}
	return nil, turn.Notice(fmt.Sprintf("There is no prompt %q; %s", p.Name, suggest.Choice(p.Name, names)))
}
