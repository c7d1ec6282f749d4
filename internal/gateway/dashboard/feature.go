package dashboard

import (
	"cmp"
	"net/http"

	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// LinkMethod makes a link that signs a browser in.
var LinkMethod = rpc.Method[rpc.None, SignInLink]{Name: "dashboard.link", Summary: "Make a link that signs a browser in as an owner, once"}

// A SignInLink opens the dashboard once.
type SignInLink struct {
	URL string `json:"url"`
	// LocalURL is the same link for a browser on the gateway's own machine.
	LocalURL string `json:"localUrl"`
	Expires  int64  `json:"expiresAtMs"`
}

const (
	codeMark      = "/#code="
	errNotServing = turn.Notice("The dashboard needs a running gateway. Start one with `chela gateway`, or with `chela` in another terminal.")
)

// Options are what the dashboard needs of other parts.
type Options struct {
	// Local is where this machine reaches the pages, and Public where others do, if they can.
	Local, Public string
	Routes        *route.Routes
	Policy        *policy.Tools
}

// A linker makes links, and knows who has used them.
type linker struct {
	Options
	env *feature.Env
}

func (l linker) link(tx *store.Tx, _ rpc.Caller, _ rpc.None) (SignInLink, error) {
	if !l.env.Serving {
		return SignInLink{}, errNotServing
	}
	code, expires, err := addCode(tx, store.TokenPerson{})
	return SignInLink{URL: cmp.Or(l.Public, l.Local) + codeMark + code, LocalURL: l.Local + codeMark + code, Expires: expires.UnixMilli()}, err
}

// Feature returns the dashboard's pages and its sign-in.
func Feature(env *feature.Env, o Options) feature.Feature {
	l := linker{o, env}
	return feature.Feature{
		Commands:  []feature.Command{{Name: "dashboard", Description: "get a link that signs you in to the dashboard", Run: l.command}},
		Receiving: maskLinks,
		Methods: func(table rpc.Table) {
			LinkMethod.Serve(table, feature.InTx(env.DB, l.link))
			MeMethod.Serve(table, l.me)
			SignOutMethod.Serve(table, feature.InTx(env.DB, signOut))
		},
		Routes: map[string]http.Handler{
			"GET /{$}":                http.HandlerFunc(ServeFile),
			"GET /dashboard/{file}":   http.HandlerFunc(ServeFile),
			"POST /dashboard/sign-in": http.HandlerFunc(l.signIn),
		},
		Listeners: []store.Listener{store.AccessChanged.On(l.revokeLapsed)},
		Start:     l.reviewConfig,
	}
}
