// Package address gives the gateway an HTTPS address that phones can open: it says how to get
// one, checks that it leads here, and gets a certificate for it.
package address

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// CheckParams names the address to try. Empty means that of the config.
type CheckParams struct {
	Origin gateway.Origin `json:"origin,omitzero"`
}

// A Report is the result of [CheckMethod].
type Report struct {
	// Origin is empty if the gateway has no public address.
	Origin gateway.Origin `json:"origin"`
	// Problem says why the address does not lead to this gateway, and is empty if it does.
	Problem string `json:"problem,omitzero"`
	// Guide says how to get an address.
	Guide string `json:"guide"`
}

// CheckMethod tries an address from the gateway's own machine.
var CheckMethod = rpc.Method[CheckParams, Report]{Name: "address.check", Summary: "Check that an HTTPS address leads to this gateway"}

type keeper struct {
	env    *feature.Env
	config gateway.Config
	// secured is nil unless the gateway gets its own certificate.
	secured *securedPort
}

// Feature returns the check, and the port with a certificate if the config asks for one.
// handler answers on that port.
func Feature(env *feature.Env, c gateway.Config, handler http.Handler) feature.Feature {
	if env.Serving {
		c.Port = env.Port // The config may leave the choice to the system.
	}
	k := &keeper{env: env, config: c}
	f := feature.Feature{
		Methods:  func(table rpc.Table) { CheckMethod.Serve(table, k.report) },
		Routes:   map[string]http.Handler{"GET " + gateway.CheckPath + "{question}": http.HandlerFunc(k.prove)},
		Problems: k.problems,
	}
	if c.ACME.Enabled && env.Serving {
		k.secured = feature.Reuse(env, "acme", []any{c.ACME, c.PublicOrigin}, func() (*securedPort, func() error) {
			p := newSecuredPort(env, c, handler)
			return p, p.close
		})
		f.Start = k.secured.open
	}
	return f
}

func (k *keeper) report(ctx context.Context, _ rpc.Caller, p CheckParams) (Report, error) {
	if err := p.Origin.Validate(); err != nil {
		return Report{}, turn.Notice(err.Error())
	}
	r := Report{Origin: cmp.Or(p.Origin, k.config.PublicOrigin), Guide: guide(k.config)}
	if r.Origin == "" {
		return r, nil
	} else if !k.env.Serving {
		r.Problem = "no gateway is running; start it with `chela gateway`"
	} else if err := k.check(ctx, r.Origin); err != nil {
		r.Problem = strings.Join(append([]string{err.Error()}, k.secured.problems()...), "; ")
	}
	return r, nil
}

func (k *keeper) problems() []string {
	problems, c := k.secured.problems(), k.config
	if c.Bind == "lan" && !c.TLS.Enabled && len(c.TrustedProxies) == 0 {
		problems = append(problems, `gateway.bind is "lan", but other machines are refused over plain HTTP; run `+
			"`chela address` for an https address, or list a proxy or an encrypted network in gateway.trustedProxies")
	}
	return problems
}
