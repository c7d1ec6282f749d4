package dashboard

import (
	"cmp"
	"net/http"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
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

// A linker makes links. public is empty if the gateway has no public address.
type linker struct {
	env           *feature.Env
	local, public string
}

func (l linker) link(tx *store.Tx, _ rpc.Caller, _ rpc.None) (SignInLink, error) {
	if !l.env.Serving {
		return SignInLink{}, errNotServing
	}
	code, expires, err := addCode(tx)
	return SignInLink{URL: cmp.Or(l.public, l.local) + codeMark + code, LocalURL: l.local + codeMark + code, Expires: expires.UnixMilli()}, err
}

// Feature returns the dashboard's pages and its sign-in. local is where this machine reaches
// them, and public where others do, if they can.
func Feature(env *feature.Env, local, public string) feature.Feature {
	l := linker{env, local, public}
	return feature.Feature{
		Commands:  []feature.Command{{Name: "dashboard", Description: "get a link that signs you in to the dashboard", OwnerOnly: true, Run: l.command}},
		Receiving: maskLinks,
		Methods:   func(table rpc.Table) { LinkMethod.Serve(table, feature.InTx(env.DB, l.link)) },
		Routes: map[string]http.Handler{
			"GET /{$}":                http.HandlerFunc(ServeFile),
			"GET /dashboard/{file}":   http.HandlerFunc(ServeFile),
			"POST /dashboard/sign-in": SignIn(env.DB),
		},
	}
}
