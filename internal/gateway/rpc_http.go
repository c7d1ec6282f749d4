package gateway

import (
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// serveRPC answers the body of an authenticated request: one call, or a batch that
// runs in order.
func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request, caller rpc.Caller, body codec.Raw) {
	w.Header().Set("Content-Type", "application/json")
	send := func(v any) {
		line, _ := codec.Marshal(v)        // A frame holds only JSON.
		_, _ = w.Write(append(line, '\n')) // A caller that has left needs no answer.
	}
	if r.Header.Get("Accept") == rpc.StreamType {
		w.Header().Set("Content-Type", rpc.StreamType)
		caller.Streaming = true
		caller.Notify = func(e turn.Event) {
			params, _ := codec.Marshal(e)
			send(jsonrpc.Notification("event", params))
			_ = http.NewResponseController(w).Flush()
		}
	}
	if reply := s.Methods.Reply(r.Context(), caller, body); reply != nil {
		send(reply)
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}
