package gateway

import (
	"bytes"
	"io"
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/rpc"
)

// The parameters and results of the methods that concern MCP.
type (
	// MCPQuery is the parameters of [MCPStatus].
	MCPQuery struct {
		// Name limits the report to one server.
		Name string `json:"name,omitzero"`
		// Wait starts the servers, and answers once each is ready or has failed.
		Wait bool `json:"wait,omitzero"`
	}
	// MCPServerRef names a server.
	MCPServerRef struct {
		Name string `json:"name"`
	}
	// MCPReport is the result of [MCPStatus].
	MCPReport struct {
		Servers []mcp.Status `json:"servers"`
	}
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
		AgentRef
		URI string `json:"uri"`
	}
	// ResourceText is the result of [ResourcesRead].
	ResourceText struct {
		MIME string `json:"mimeType"`
		Text string `json:"text"`
	}
)

// The methods that concern MCP.
var (
	MCPStatus     = rpc.Method[MCPQuery, MCPReport]{Name: "mcp.status", Scope: rpc.Read, Summary: "Report on the MCP servers: state, tools and last error"}
	MCPRestart    = rpc.Method[MCPServerRef, MCPReport]{Name: "mcp.restart", Summary: "Connect to an MCP server anew"}
	ResourcesList = rpc.Method[AgentRef, []Resource]{Name: "resources.list", Scope: rpc.Read, AnyRole: true, Summary: "List the notes, skills and sessions that the caller may read"}
	ResourcesRead = rpc.Method[ResourceRef, ResourceText]{Name: "resources.read", Scope: rpc.Read, AnyRole: true, Summary: "Read one of them"}
)

// Admit passes on a request that has a valid token, and answers any other.
func (s *Server) Admit(w http.ResponseWriter, r *http.Request, next func(rpc.Caller) http.Handler) {
	s.guard(func(w http.ResponseWriter, r *http.Request, caller rpc.Caller, body codec.Raw) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		next(caller).ServeHTTP(w, r)
	}).ServeHTTP(w, r)
}
