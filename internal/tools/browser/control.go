package browser

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
)

const maxBodyBytes = 1 << 20

// routes maps OpenClaw's routes to actions.
var routes = [][2]string{
	{"GET /{$}", "status"}, {"POST /start", "start"}, {"POST /stop", "stop"},
	{"GET /tabs", "tabs"}, {"POST /tabs/open", "open"}, {"POST /tabs/focus", "focus"}, {"DELETE /tabs/{targetId}", "close"},
	{"POST /navigate", "navigate"}, {"GET /snapshot", "snapshot"}, {"POST /act", "act"},
	{"POST /screenshot", "screenshot"}, {"POST /pdf", "pdf"}, {"POST /download", "download"}, {"GET /console", "console"},
	{"POST /hooks/file-chooser", "upload"}, {"POST /hooks/dialog", "dialog"},
}

type answer struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitzero"`
	Result
}

// Control returns the HTTP routes, which act as caller for whoever has an owner's token.
func (b *Browser) Control(caller Caller, isOwner func(token string) bool) http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route[0], func(w http.ResponseWriter, r *http.Request) {
			args, err := readArgs(w, r, route[1])
			var result Result
			if err == nil {
				result, err = b.Do(r.Context(), caller, args)
			}
			if err != nil {
				codec.Respond(w, http.StatusBadRequest, answer{Error: err.Error(), Result: result})
				return
			}
			codec.Respond(w, http.StatusOK, answer{OK: true, Result: result})
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		codec.Respond(w, http.StatusNotFound, answer{Error: "there is no such route; see docs/browser.md"})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		token = strings.TrimSpace(token)
		if !strings.EqualFold(scheme, "Bearer") || token == "" || !isOwner(token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			codec.Respond(w, http.StatusUnauthorized, answer{Error: "send an owner's token as `Authorization: Bearer <token>`; `chela gateway token` prints one"})
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// readArgs takes the body as the arguments, and for an act as its request too.
func readArgs(w http.ResponseWriter, r *http.Request, action string) (Args, error) {
	var body struct {
		Args
		URL string `json:"url"`
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err == nil && len(data) > 0 {
		err = codec.Unmarshal(data, &body)
		if action == "act" {
			err = errors.Join(err, codec.Unmarshal(data, &body.Request))
		}
	}
	if err != nil {
		return Args{}, fmt.Errorf("send a JSON object of at most 1 MiB: %w", err)
	}
	args, query := body.Args, r.URL.Query()
	args.Action, args.TargetURL = action, cmp.Or(args.TargetURL, body.URL)
	args.TargetID = cmp.Or(r.PathValue("targetId"), query.Get("targetId"), args.TargetID)
	args.Selector, args.Interactive = cmp.Or(query.Get("selector"), args.Selector), args.Interactive || query.Get("interactive") == "true"
	return args, nil
}
