package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/gateway/address"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/personal/connect"
	"github.com/chela-agent/chela/internal/personal/connection"
)

// probeTimeout bounds each test of a change.
const probeTimeout = 90 * time.Second

// tryLogins tries a new secret before anything is written, and returns the edits that may be.
func (a *attempt) tryLogins(ctx context.Context, after *config.Config, secret string) (config.Edits, error) {
	p := a.plan
	if p.Secret == nil && len(p.below("connections")) == 0 {
		return p.Edits, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*probeTimeout)
	defer cancel()
	// A server may repeat what it was sent, which may be too short to be masked.
	hide := strings.NewReplacer(cmp.Or(secret, standIn), "…").Replace
	for _, service := range p.below("channels") {
		if err := a.tryChannel(ctx, after, service); err != nil {
			return nil, refusedSecret{errors.New(hide(err.Error()))}
		}
	}
	edits := slices.Clone(p.Edits)
	var failures []string
	var refused bool
	for _, id := range p.below("connections") {
		a.turn.Outside.Add("what a mail or calendar server answered")
		c := after.Connections[id]
		found, err := connect.Try(ctx, connection.Try(id, c, a.env.HTTP, a.env.Network.DialContext))
		if err == nil {
			a.told = append(a.told, fmt.Sprintf("Connected the %s: %s", connect.Services[c.Kind], a.quote(hide(found))))
			continue
		}
		_, wrong := errors.AsType[*connection.Refused](err)
		refused, failures = refused || wrong, append(failures, connect.Services[c.Kind]+": "+hide(err.Error()))
		a.told = append(a.told, fmt.Sprintf("Could not connect the %s: %s", connect.Services[c.Kind], a.quote(hide(err.Error()))))
		edits = slices.DeleteFunc(edits, func(e config.Replacement) bool { return e.Path[0] == "connections" && e.Path[1] == id })
	}
	switch failure := errors.New(strings.Join(failures, "; ")); {
	case len(edits) > 0:
		return edits, nil
	case refused && p.Secret != nil:
		return nil, refusedSecret{failure}
	default:
		return nil, failure
	}
}

// tryChannel tries the credentials of the accounts that the plan changes. A wrong token would end the chat in which it could be undone.
func (a *attempt) tryChannel(ctx context.Context, after *config.Config, name string) error {
	services := config.Services()
	service := services[slices.IndexFunc(services, func(s channel.Service) bool { return s.Name == name })]
	changed := a.plan.below("channels", name, "accounts")
	if len(changed) == 0 {
		changed = []string{chat.DefaultAccount}
	}
	for _, account := range after.Accounts(service) {
		if !account.Enabled || !slices.Contains(changed, account.ID) {
			continue
		}
		adapter, err := account.Try(after.Host)
		if checker, checks := chat.As[chat.Checker](adapter); err == nil && checks {
			_, err = checker.Check(ctx)
		} else if err != nil && name != a.turn.Address.Channel {
			// A service that needs two secrets gets them one at a time.
			a.told, err = append(a.told, "The channel is still off: "+a.quote(err.Error())), nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// verify tests a change that is in force.
func (a *attempt) verify(ctx context.Context) error {
	if p := a.plan; p.Model != "" {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		if err := a.Models().Probe(ctx, p.Model); err != nil {
			err = fmt.Errorf("the model %s did not answer: %w", p.Model, err)
			if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Kind == llm.Auth && p.Secret != nil {
				return refusedSecret{err}
			}
			return err
		}
	}
	if !a.plan.Address {
		return nil
	}
	report, err := address.CheckMethod.Call(ctx, a.Client, address.CheckParams{})
	if err == nil && report.Problem != "" {
		return fmt.Errorf("%s does not work: %s", report.Origin, report.Problem)
	}
	a.told = append(a.told, "The address leads to me. Send /dashboard for a link.")
	return err
}

// remarks say where a change that is in force may still not do what its owner expects.
func (a *attempt) remarks(ctx context.Context) (lines []string) {
	p := a.plan
	if choice, err := a.env.DB.ModelChoice(a.turn.Session); err == nil && p.Model != "" && choice.Model != "" && choice.Model != p.Model {
		lines = append(lines, "This chat stays with "+markdown.Literal(choice.Model)+", which /model chose, until you send /model default.")
	}
	if len(p.below("budget")) > 0 {
		// A cap that /budget has set holds until its day or month ends.
		lines = append(lines, a.caps(ctx)...)
	}
	for _, name := range p.below("mcp", "servers") {
		report, err := mcp.StatusMethod.Call(ctx, a.Client, mcp.Query{Name: name, Wait: true})
		switch {
		case err != nil:
			lines = append(lines, "I could not try the server "+markdown.Literal(name)+": "+a.quote(err.Error()))
		case report.Servers[0].State == mcp.Failed:
			a.turn.Outside.Add("what an MCP server answered")
			lines = append(lines, "But the server "+markdown.Literal(name)+" does not start: "+a.quote(report.Servers[0].LastError))
		default:
			lines = append(lines, fmt.Sprintf("The server %s is %s. Its tools: %d.", markdown.Literal(name), report.Servers[0].State, len(report.Servers[0].Tools)))
		}
	}
	return lines
}
