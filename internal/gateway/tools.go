package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the tool methods.
type (
	// ToolList is the result of [ToolsList].
	ToolList struct {
		Agent string     `json:"agentId"`
		Tools []ToolInfo `json:"tools"`
	}
	// ToolInfo describes a tool.
	ToolInfo struct {
		Name        string             `json:"name"`
		Description string             `json:"description"`
		Parameters  *jsonschema.Schema `json:"parameters"`
		ReadOnly    bool               `json:"readOnly"`
		// Class says what an ordinary call can do: reads, undoable, instructs, outbound or speaks.
		Class string `json:"class"`
	}
	// CatalogQuery is the parameters of [ToolsCatalog].
	CatalogQuery struct {
		rpc.AgentRef
		Plugins *bool `json:"includePlugins,omitzero"`
	}
	// Catalog is the result of [ToolsCatalog].
	Catalog struct {
		Agent  string         `json:"agentId"`
		Groups []CatalogGroup `json:"groups"`
	}
	// A CatalogGroup is what the policy calls "group:<id>", or the rest.
	CatalogGroup struct {
		CatalogItem
		Tools []CatalogItem `json:"tools"`
	}
	// A CatalogItem has the source "core" or "plugin".
	CatalogItem struct {
		ID          string `json:"id"`
		Label       string `json:"label"`
		Source      string `json:"source"`
		Description string `json:"description,omitzero"`
	}
	// ToolCall is the parameters of [ToolsExecute]. Without a session it gets one of its own.
	ToolCall struct {
		Name    string    `json:"name"`
		Args    codec.Raw `json:"args,omitzero"`
		Session string    `json:"session_id,omitzero"`
		Agent   string    `json:"agent,omitzero"`
		Style
	}
)

// The tool methods.
var (
	ToolsList    = rpc.Method[rpc.AgentRef, ToolList]{Name: "tools.list", Scope: rpc.Read, AnyRole: true, ReadsFiles: true, Summary: "List the tools that the caller may run, with their schemas"}
	ToolsCatalog = rpc.Method[CatalogQuery, Catalog]{Name: "tools.catalog", Scope: rpc.Read, AnyRole: true, ReadsFiles: true, Summary: "List the same tools by group"}
	ToolsExecute = rpc.Method[ToolCall, turn.Result]{Name: "tools.execute", Scope: rpc.Write, AnyRole: true, Ordered: true, Summary: "Run one tool through the gate, without a model"}
)

func (s *Server) serveTools() {
	ToolsList.Serve(s.Methods, s.listTools)
	ToolsCatalog.Serve(s.Methods, s.catalog)
	ToolsExecute.Serve(s.Methods, s.execute)
	NodeInvoke.Serve(s.Methods, s.invokeNode)
}

// imagine returns a turn of a caller's that is not run.
func (s *Server) imagine(caller rpc.Caller, p rpc.AgentRef) (*turn.Turn, error) {
	req := newRequest(caller, "", s.parseKey("", p.Agent), "")
	if err := cmp.Or(s.Intake.CheckAgent(req.Agent()), s.Intake.Roles.Admit(req)); err != nil {
		return nil, err
	}
	imagined := &turn.Turn{Request: *req}
	if model, err := s.Models.ForTurn(imagined); err == nil {
		imagined.Answerer = model.Info().Author
	}
	return imagined, nil
}

// TurnOf returns a turn that has a caller's folder and policy, and is not run.
func (s *Server) TurnOf(caller rpc.Caller, p rpc.AgentRef) (*turn.Turn, error) {
	imagined, err := s.imagine(caller, p)
	if err != nil {
		return nil, err
	}
	return imagined, s.Engine.Middleware.Prepare(imagined)
}

func (s *Server) listTools(_ context.Context, caller rpc.Caller, p rpc.AgentRef) (list ToolList, err error) {
	imagined, err := s.imagine(caller, p)
	if err != nil {
		return list, err
	}
	list.Agent = imagined.Agent()
	s.Policy.Apply(imagined)
	for _, t := range s.Tools.Allowed(imagined) {
		list.Tools = append(list.Tools, ToolInfo{t.Name, t.Description, t.Schema, t.ReadOnly, t.Class.String()})
	}
	return list, nil
}

func (s *Server) catalog(ctx context.Context, caller rpc.Caller, p CatalogQuery) (Catalog, error) {
	list, err := s.listTools(ctx, caller, p.AgentRef)
	catalog := Catalog{Agent: list.Agent}
	for _, t := range list.Tools {
		group, source := s.Policy.GroupOf(t.Name), "core"
		if group == "" {
			group, source = "plugins", "plugin"
			if p.Plugins != nil && !*p.Plugins {
				continue
			}
		}
		i := slices.IndexFunc(catalog.Groups, func(g CatalogGroup) bool { return g.ID == group })
		if i < 0 {
			i, catalog.Groups = len(catalog.Groups), append(catalog.Groups, CatalogGroup{CatalogItem: CatalogItem{ID: group, Label: group, Source: source}})
		}
		catalog.Groups[i].Tools = append(catalog.Groups[i].Tools, CatalogItem{t.Name, t.Name, source, t.Description})
	}
	return catalog, err
}

// A noTool is the error for a tool that the caller does not have.
type noTool struct{ turn.Notice }

func (s *Server) execute(ctx context.Context, caller rpc.Caller, p ToolCall) (turn.Result, error) {
	args := cmp.Or(string(p.Args), "{}")
	if !codec.IsObject(args) {
		return turn.Result{}, turn.Notice("args must be a JSON object.")
	}
	req := newRequest(caller, p.IdempotencyKey, "", "Call the tool "+p.Name+".")
	req.Session = s.parseKey(cmp.Or(p.Session, "tool:"+string(req.Run())), p.Agent)
	req.Work = turn.Invoke{Call: llm.Call{Name: p.Name, Args: s.Intake.Secrets.ConcealArgs(req.User(), args)}}
	list, err := s.listTools(ctx, caller, rpc.AgentRef{Agent: req.Agent()})
	if err != nil {
		return turn.Result{}, err
	}
	var names []string
	for _, t := range list.Tools {
		names = append(names, t.Name)
		if tool.Canonical(t.Name) == tool.Canonical(p.Name) {
			return s.run(ctx, caller, req, p.Style)
		}
	}
	return turn.Result{}, noTool{turn.Notice(fmt.Sprintf("You have no tool %q; %s", p.Name, suggest.Choice(p.Name, names)))}
}
