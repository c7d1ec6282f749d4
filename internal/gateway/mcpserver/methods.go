package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the resource methods.
type (
	// A Resource is a note, a skill or a session.
	Resource struct {
		URI         string `json:"uri"`
		Name        string `json:"name"`
		Description string `json:"description,omitzero"`
		MIME        string `json:"mimeType"`
		// Prompt marks a skill that a user may start.
		Prompt bool `json:"prompt,omitzero"`
	}
	// ResourceRef is the parameters of [ResourcesRead].
	ResourceRef struct {
		rpc.AgentRef
		URI string `json:"uri"`
	}
	// ResourceText is the result of [ResourcesRead].
	ResourceText struct {
		MIME string `json:"mimeType"`
		Text string `json:"text"`
	}
)

// The resource methods.
var (
	ResourcesList = rpc.Method[rpc.AgentRef, []Resource]{Name: "resources.list", Scope: rpc.Read, AnyRole: true, ReadsFiles: true, Summary: "List the notes, skills and sessions that the caller may read"}
	ResourcesRead = rpc.Method[ResourceRef, ResourceText]{Name: "resources.read", Scope: rpc.Read, AnyRole: true, ReadsFiles: true, Summary: "Read one of them"}
)

// Feature returns the route /mcp, and the methods behind its resources.
func Feature(server *gateway.Server, notes *memory.Memory, skills *skill.Skills) feature.Feature {
	c := catalog{server, notes, skills}
	return feature.Feature{
		Methods: func(table rpc.Table) {
			ResourcesList.Serve(table, c.listResources)
			ResourcesRead.Serve(table, c.readResource)
		},
		Routes: map[string]http.Handler{"/mcp": server.Protect(func(caller rpc.Caller) http.Handler { return Handler(server.Methods, caller) })},
	}
}

// A catalog has what a caller may read.
type catalog struct {
	server *gateway.Server
	memory *memory.Memory
	skills *skill.Skills
}

const (
	markdownType    = "text/markdown"
	offeredSessions = 200
)

func resource(kind, name, description string) Resource {
	uri := url.URL{Scheme: "chela", Host: kind, Path: "/" + name}
	return Resource{URI: uri.String(), Name: name, Description: description, MIME: markdownType}
}

// reader returns the request that a caller would send to an agent, if they may.
func (c catalog) reader(caller rpc.Caller, agent string) (*turn.Request, error) {
	key, err := c.server.SessionKey(caller, "", agent)
	if err == nil {
		err = c.server.Intake.CheckAgent(key.Agent())
	}
	return &turn.Request{Authority: turn.Authority{Session: key, Role: caller.Role}}, err
}

func (c catalog) listResources(ctx context.Context, caller rpc.Caller, p rpc.AgentRef) (all []Resource, err error) {
	req, err := c.reader(caller, p.Agent)
	if err != nil {
		return nil, err
	}
	var notes []string
	scope, err := c.memory.ScopeFor(caller, memory.ScopeRef{Agent: req.Agent()})
	if err == nil {
		notes, err = c.memory.NoteNames(scope)
	}
	if err != nil && !errors.Is(err, memory.ErrNoScope) {
		return nil, err
	}
	for _, name := range notes {
		all = append(all, resource("memory", name, "A note in memory"))
	}
	for _, k := range c.skills.Usable(req) {
		r := resource("skills", k.Name, k.Description)
		r.Prompt = k.UserInvocable
		all = append(all, r)
	}
	list, err := gateway.SessionsList.Local(ctx, c.server.Methods, caller, gateway.SessionQuery{Agent: req.Agent(), Paging: rpc.Paging{Limit: offeredSessions}})
	for _, s := range list.Sessions {
		if key := string(s.Key); !strings.Contains(key, ":tool:") { // Those hold one call each.
			all = append(all, resource("sessions", key, "A conversation"))
		}
	}
	return all, err
}

func (c catalog) readResource(ctx context.Context, caller rpc.Caller, p ResourceRef) (ResourceText, error) {
	req, err := c.reader(caller, p.Agent)
	if err != nil {
		return ResourceText{}, err
	}
	text, err := "", fs.ErrNotExist
	if uri, invalid := url.Parse(p.URI); invalid == nil && uri.Scheme == "chela" && len(uri.Path) > 1 {
		text, err = c.resourceText(ctx, caller, req, uri.Host, uri.Path[1:])
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = turn.Notice(fmt.Sprintf("There is no resource %q; list the resources to see their URIs.", p.URI))
	}
	return ResourceText{MIME: markdownType, Text: c.server.Intake.Secrets.Redact(text)}, err
}

func (c catalog) resourceText(ctx context.Context, caller rpc.Caller, req *turn.Request, kind, name string) (string, error) {
	switch kind {
	case "memory":
		scope, err := c.memory.ScopeFor(caller, memory.ScopeRef{Agent: req.Agent()})
		if err != nil {
			return "", err
		}
		return c.memory.Note(scope, name)
	case "skills":
		k, err := c.skills.Find(req, name)
		if err != nil {
			return "", err
		}
		return c.skills.Instructions(req, k)
	case "sessions":
		return gateway.SessionsExport.Local(ctx, c.server.Methods, caller, gateway.ExportQuery{SessionRef: gateway.SessionRef{Key: name, Agent: req.Agent()}})
	}
	return "", fs.ErrNotExist
}
