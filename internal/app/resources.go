package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	markdown        = "text/markdown"
	offeredSessions = 200
)

func resource(kind, name, description string) gateway.Resource {
	uri := url.URL{Scheme: "chela", Host: kind, Path: "/" + name}
	return gateway.Resource{URI: uri.String(), Name: name, Description: description, MIME: markdown}
}

// reader returns the request that a caller would send to an agent, if they may.
func (a *App) reader(caller rpc.Caller, agent string) (*turn.Request, error) {
	key, err := a.api.SessionKey(caller, "", agent)
	if err == nil {
		err = a.intake.CheckAgent(key.Agent())
	}
	return &turn.Request{Authority: turn.Authority{Session: key, Role: caller.Role}}, err
}

func (a *App) listResources(ctx context.Context, caller rpc.Caller, p gateway.AgentRef) (all []gateway.Resource, err error) {
	req, err := a.reader(caller, p.Agent)
	if err != nil {
		return nil, err
	}
	var notes []string
	shelf, err := shelves{a, a.memory}.named(caller, gateway.MemoryShelf{Agent: req.Agent()})
	if err == nil {
		notes, err = a.memory.NoteNames(shelf)
	}
	if err != nil && !errors.Is(err, memory.ErrNoShelf) {
		return nil, err
	}
	for _, name := range notes {
		all = append(all, resource("memory", name, "A note in memory"))
	}
	for _, k := range a.skills.usable(req) {
		r := resource("skills", k.Name, k.Description)
		r.Prompt = k.UserInvocable
		all = append(all, r)
	}
	list, err := gateway.SessionsList.Local(ctx, a.methods, caller, gateway.SessionQuery{Agent: req.Agent(), Paging: gateway.Paging{Limit: offeredSessions}})
	for _, s := range list.Sessions {
		if key := string(s.Key); !strings.Contains(key, ":tool:") { // which hold one call each
			all = append(all, resource("sessions", key, "A conversation"))
		}
	}
	return all, err
}

func (a *App) readResource(ctx context.Context, caller rpc.Caller, p gateway.ResourceRef) (gateway.ResourceText, error) {
	req, err := a.reader(caller, p.Agent)
	if err != nil {
		return gateway.ResourceText{}, err
	}
	text, err := "", fs.ErrNotExist
	if uri, invalid := url.Parse(p.URI); invalid == nil && uri.Scheme == "chela" && len(uri.Path) > 1 {
		text, err = a.resourceText(ctx, caller, req, uri.Host, uri.Path[1:])
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = turn.Notice(fmt.Sprintf("There is no resource %q; list the resources to see their URIs.", p.URI))
	}
	return gateway.ResourceText{MIME: markdown, Text: a.secrets.Redact(text)}, err
}

func (a *App) resourceText(ctx context.Context, caller rpc.Caller, req *turn.Request, kind, name string) (string, error) {
	switch kind {
	case "memory":
		shelf, err := shelves{a, a.memory}.named(caller, gateway.MemoryShelf{Agent: req.Agent()})
		if err != nil {
			return "", err
		}
		return a.memory.Note(shelf, name)
	case "skills":
		k, err := a.skills.find(req, name)
		if err != nil {
			return "", err
		}
		return a.skills.instructions(req, k)
	case "sessions":
		return gateway.SessionsExport.Local(ctx, a.methods, caller, gateway.ExportQuery{SessionRef: gateway.SessionRef{Key: name, Agent: req.Agent()}})
	}
	return "", fs.ErrNotExist
}
