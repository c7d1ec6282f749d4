// Package secrets keeps the keys that people paste, and those that tools meet, away from the
// model and the database, lets an owner keep a pasted one, and asks people for new ones.
package secrets

import (
	"context"
	"net/http"
	"sync"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Keeper answers for the keys that were taken out of messages.
type Keeper struct {
	env     *feature.Env
	setVar  func(home, name, value string) error
	pasted  *pasted
	prompts *prompts
	links   Links
	// kept has the names that were written since the config was read.
	kept sync.Map
}

// New returns a keeper that writes to a home's .env with setVar.
func New(env *feature.Env, setVar func(home, name, value string) error, links Links) *Keeper {
	held := feature.Reuse(env, "pasted keys", nil, func() (*pasted, func() error) {
		p := &pasted{byUser: map[string]*paste{}}
		return p, p.close
	})
	open := feature.Reuse(env, "prompts for secrets", nil, func() (*prompts, func() error) {
		p := &prompts{db: env.DB, log: env.Log}
		return p, p.close
	})
	return &Keeper{env: env, setVar: setVar, pasted: held, prompts: open, links: links}
}

// Feature returns /secret, the page for a secret, and the hooks that conceal keys in a model's calls and in the work
// that Chela starts itself. The intake masks messages, and the gate the results of tools.
func (k *Keeper) Feature() feature.Feature {
	return feature.Feature{
		Commands: []feature.Command{{Name: "secret", Description: "keep a key that you have pasted", OwnerOnly: true, Run: k.command}},
		AroundModel: func(t *turn.Turn, model llm.Model) llm.Model {
			return concealing{model, k.env.Secrets, t.User()}
		},
		Listeners: []store.Listener{store.Enqueuing.On(k.concealWork), store.Interrupting.On(k.prompts.stopped), store.Finishing.On(k.prompts.finished)},
		Routes:    map[string]http.Handler{"GET " + pagePath + "{code}": http.HandlerFunc(k.servePage), "POST " + pagePath + "{code}": http.HandlerFunc(k.servePage)},
		Start:     k.prompts.start,
	}
}

func (k *Keeper) concealWork(_ *store.Tx, req *turn.Request) error {
	if req.Origin != turn.FromUser {
		req.Rewrite(func(text string) string { return k.env.Secrets.Conceal(req.User(), text) })
	}
	return nil
}

// concealing is a model whose calls have handles in the place of keys.
type concealing struct {
	llm.Model
	secrets *secret.Redactor
	user    string
}

func (m concealing) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	reply, err := m.Model.Generate(ctx, req, stream)
	for i := range reply.Calls {
		reply.Calls[i].Args = m.secrets.ConcealArgs(m.user, reply.Calls[i].Args)
	}
	return reply, err
}
