package dashboard

import (
	"context"
	"net/http"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// LinkMethod makes a link that signs a browser in.
var LinkMethod = rpc.Method[rpc.None, SignInLink]{Name: "dashboard.link", Summary: "Make a link that signs a browser in as an owner, once"}

// A SignInLink opens the dashboard once.
type SignInLink struct {
	URL     string `json:"url"`
	Expires int64  `json:"expiresAtMs"`
}

// Feature returns the dashboard's pages and its sign-in. gatewayURL is where this machine reaches them.
func Feature(env *feature.Env, gatewayURL string) feature.Feature {
	link := func(context.Context, rpc.Caller, rpc.None) (SignInLink, error) {
		if !env.Serving {
			return SignInLink{}, turn.Notice("The dashboard needs a running gateway. Start one with `chela gateway`, or with `chela` in another terminal.")
		}
		code, expires, err := NewCode(env.DB)
		return SignInLink{URL: gatewayURL + "/#code=" + code, Expires: expires.UnixMilli()}, err
	}
	return feature.Feature{
		Methods: func(table rpc.Table) { LinkMethod.Serve(table, link) },
		Routes: map[string]http.Handler{
			"GET /{$}":                http.HandlerFunc(ServeFile),
			"GET /dashboard/{file}":   http.HandlerFunc(ServeFile),
			"POST /dashboard/sign-in": SignIn(env.DB),
		},
	}
}
