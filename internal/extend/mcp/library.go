package mcp

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/extend/foreign"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// libraryTools reach a server's resources and prompts. They ask it each time, and so
// see every change.
func (s *Server) libraryTools(l listing) (tools []*tool.Tool) {
	if l.Resources {
		tools = append(tools,
			reader(s, "resources_list", "List the resources of %s.", listResources),
			reader(s, "resources_read", "Read a resource of %s.", readResource))
	}
	if l.Prompts {
		tools = append(tools,
			reader(s, "prompts_list", "List the prompt templates of %s.", listPrompts),
			reader(s, "prompts_get", "Fill in a prompt template of %s.", getPrompt))
	}
	return tools
}

func reader[Args any](s *Server, name, description string, read func(context.Context, *sdk.ClientSession, Args) (string, error)) *tool.Tool {
	t := tool.New(name, fmt.Sprintf(description, s.settings.Name), func(ctx context.Context, t *turn.Turn, args Args) (string, error) {
		text, note, err := request(ctx, s, t, func(ctx context.Context, session *sdk.ClientSession) (string, error) { return read(ctx, session, args) })
		if err != nil {
			return "", err
		}
		return chat.Lines(cmp.Or(strings.TrimSpace(text), "There is nothing."), note), nil
	})
	t.ReadOnly, t.OnDemand = true, true
	return t
}

// collect reads the pages of a list, up to a limit that a server without end meets.
func collect[T any](items iter.Seq2[*T, error]) (all []*T, err error) {
	for item, err := range items {
		if err != nil || len(all) == maxListed {
			return all, err
		}
		if item != nil {
			all = append(all, item)
		}
	}
	return all, nil
}

func listResources(ctx context.Context, session *sdk.ClientSession, _ struct{}) (string, error) {
	var text strings.Builder
	resources, err := collect(session.Resources(ctx, nil))
	for _, r := range resources {
		fmt.Fprintf(&text, "%s (%s) %s\n", r.URI, strings.TrimSpace(r.Name+" "+r.MIMEType), r.Description)
	}
	templates, _ := collect(session.ResourceTemplates(ctx, nil)) // Many servers lack the method.
	for _, t := range templates {
		fmt.Fprintf(&text, "%s (template: %s) %s\n", t.URITemplate, t.Name, t.Description)
	}
	return text.String(), err
}

type resourceArgs struct {
	URI string `json:"uri"`
}

func readResource(ctx context.Context, session *sdk.ClientSession, args resourceArgs) (string, error) {
	result, err := session.ReadResource(ctx, &sdk.ReadResourceParams{URI: args.URI})
	if err != nil {
		return "", err
	}
	var texts []string
	for _, r := range result.Contents {
		if r == nil {
			continue
		}
		if len(result.Contents) > 1 {
			texts = append(texts, "[Resource "+r.URI+"]")
		}
		if len(r.Blob) > 0 {
			r.Text += foreign.Bytes(ctx, r.MIMEType, r.Blob)
		}
		texts = append(texts, r.Text)
	}
	return strings.Join(texts, "\n"), nil
}

func listPrompts(ctx context.Context, session *sdk.ClientSession, _ struct{}) (string, error) {
	var text strings.Builder
	prompts, err := collect(session.Prompts(ctx, nil))
	for _, p := range prompts {
		fmt.Fprintf(&text, "%s: %s\n", p.Name, p.Description)
		for _, a := range p.Arguments {
			fmt.Fprintf(&text, "  %s (%s) %s\n", a.Name, map[bool]string{true: "required", false: "optional"}[a.Required], a.Description)
		}
	}
	return text.String(), err
}

type promptArgs struct {
	Name      string            `json:"name"`
	Arguments map[string]string `json:"arguments,omitzero"`
}

func getPrompt(ctx context.Context, session *sdk.ClientSession, args promptArgs) (string, error) {
	result, err := session.GetPrompt(ctx, &sdk.GetPromptParams{Name: args.Name, Arguments: args.Arguments})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, m := range result.Messages {
		fmt.Fprintf(&text, "%s: %s\n\n", m.Role, foreign.Content(ctx, verbatim(nil, m.Content)))
	}
	return text.String(), nil
}
