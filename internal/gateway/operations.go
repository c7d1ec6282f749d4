package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/ops/logfile"
	"github.com/chela-agent/chela/internal/rpc"
)

// LogsTail returns the end of the log, or what follows a cursor.
var LogsTail = rpc.Method[logfile.Query, logfile.Page]{Name: "logs.tail", Scope: rpc.Read, Summary: "Read the end of the log"}

// Operations is what supervisors and monitors ask about.
type Operations struct {
	LogDir string
	// Ready reports whether a message would be taken now.
	Ready   func() bool
	Metrics func(io.Writer) error
}

// ServeOperations adds logs.tail, /readyz and /metrics.
func (s *Server) ServeOperations(o Operations) {
	LogsTail.Serve(s.Methods, func(_ context.Context, _ rpc.Caller, q logfile.Query) (logfile.Page, error) {
		return logfile.Tail(o.LogDir, q)
	})
	s.Routes["GET /readyz"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if o.Ready() {
			codec.Respond(w, http.StatusOK, codec.Raw(`{"ready":true}`))
		} else {
			codec.Respond(w, http.StatusServiceUnavailable, codec.Raw(`{"ready":false}`))
		}
	})
	s.Routes["GET /metrics"] = s.guard(func(w http.ResponseWriter, _ *http.Request, _ rpc.Caller, _ codec.Raw) {
		var text bytes.Buffer
		if err := o.Metrics(&text); err != nil {
			writeError(w, http.StatusInternalServerError, "The database cannot be read. See `chela doctor`.")
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = text.WriteTo(w) // a scraper that has left needs no answer
	})
}
