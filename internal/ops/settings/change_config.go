package settings

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/safety/secrets"
	"github.com/chela-agent/chela/internal/turn"
)

var errChangedSince = errors.New("the setting has been changed since I asked; ask me again")

// changeConfig writes the plan's edits, puts them in force, and takes them back if they do not work.
func (a *attempt) changeConfig(ctx context.Context) error {
	p := a.plan
	edits, err := a.write(ctx)
	if errors.Is(err, config.ErrChangedSince) {
		return errChangedSince
	} else if err != nil {
		return err
	}
	end := a.Authors.Begin(a.turn.User(), "by chat, in "+string(a.turn.Session))
	err = a.Reload()
	end()
	if err == nil {
		err = a.verify(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), turn.ErrShutdown) {
		return err // The next start goes on from here.
	} else if err != nil {
		// The secret goes only once nothing names it.
		if undoErr := a.Config().Enact(edits.Reversed(), nil); undoErr != nil {
			a.made = []undo.Change{configChange(p.Title, edits)}
			return errors.Join(err, undoErr)
		}
		return errors.Join(err, a.Config().Enact(nil, p.vars("")), a.Reload())
	}
	a.made = []undo.Change{configChange(p.Title, edits)}
	state := "It is in force."
	if p.Restart {
		state = "It is not in force until the gateway is restarted, with `chela gateway restart` on its machine."
	}
	a.told = slices.Concat([]string{"✅ I have changed " + markdown.Literal(p.Title) + ". " + state}, a.told, a.remarks(ctx))
	return nil
}

// write returns the edits that it has made, or that an attempt before a kill had.
func (a *attempt) write(ctx context.Context) (config.Edits, error) {
	p, c := a.plan, a.Config()
	if written, err := a.written(); len(written) > 0 || err != nil {
		return written, err
	}
	before, after, err := a.try(p)
	if err != nil {
		return nil, err
	} else if !slices.Equal(config.Diff(before, after), p.Shown) {
		return nil, errChangedSince
	}
	var secret string
	if p.Secret != nil {
		if secret, err = a.Keys.Ask(a.turn, secrets.Question{Key: a.key, What: p.Secret.What, Advice: p.Secret.Advice}); err != nil {
			return nil, err
		}
		secret = strings.TrimPrefix(secret, "Bearer ")
		if after, err = c.Try(p.Edits, p.vars(secret)); err != nil {
			// The fault may quote a secret that is too short to be masked.
			return nil, refusedSecret{errors.New(strings.ReplaceAll(err.Error(), secret, "…"))}
		}
	}
	edits, err := a.tryLogins(ctx, after, secret)
	if err != nil {
		return nil, err
	}
	vars := p.vars(secret)
	maps.DeleteFunc(vars, func(name, _ string) bool {
		return !slices.ContainsFunc(edits, func(e config.Replacement) bool { return strings.Contains(e.After, "${"+name+"}") })
	})
	return edits, c.Enact(edits, vars)
}

// written returns the edits that are in the file already. Of connections, those that did not work are not.
func (a *attempt) written() (edits config.Edits, err error) {
	for _, e := range a.plan.Edits {
		made, err := a.Config().Made(config.Edits{e})
		switch {
		case err != nil:
			return nil, err
		case made:
			edits = append(edits, e)
		case e.Path[0] != "connections":
			return nil, nil
		}
	}
	return edits, nil
}
