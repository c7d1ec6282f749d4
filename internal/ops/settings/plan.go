package settings

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// A plan is one change, in all its detail. It is stored before anyone is asked, and holds no secret.
type plan struct {
	// Action completes "May I …", and Title names the thing for /changes.
	Action string `json:"action"`
	Title  string `json:"title"`
	// Shown has the values before and after, and Notes what else the approver should know.
	Shown []string `json:"shown,omitempty"`
	Notes []string `json:"notes,omitempty"`

	// A plan changes the config, lets a person in, or installs skills.
	Edits  config.Edits `json:"edits,omitempty"`
	Person *pairing     `json:"person,omitzero"`
	Skills []skillSwap  `json:"skills,omitempty"`

	Secret *wantedSecret `json:"secret,omitzero"`
	// Model is one that must answer afterwards, and Address says that the public address must.
	Model   string `json:"model,omitzero"`
	Address bool   `json:"address,omitzero"`
	// Restart says that the gateway reads a changed key only as it starts.
	Restart bool `json:"restart,omitzero"`
}

// A wantedSecret is asked for after the approval, and goes to .env.
type wantedSecret struct {
	What      string   `json:"what"`
	Advice    string   `json:"advice,omitzero"`
	Variables []string `json:"variables"`
}

// standIn takes the place of a secret that has yet to be given. Every key for one accepts it.
const standIn = "https://secret.invalid/to-be-given"

// vars returns the plan's variables with a secret as their value.
func (p *plan) vars(secret string) setting.Vars {
	vars := setting.Vars{}
	if p.Secret != nil {
		for _, name := range p.Secret.Variables {
			vars[name] = secret
		}
	}
	return vars
}

func (p *plan) question() string {
	lines := slices.Concat([]string{p.Action + ":"}, p.Shown, p.Notes)
	if p.Secret != nil {
		lines = append(lines, "I will then ask for "+p.Secret.What+".")
	}
	if p.Restart {
		lines = append(lines, "This takes effect only when the gateway is restarted.")
	}
	return strings.Join(lines, "\n")
}

// below returns the names that the edits have right below a path of the config.
func (p *plan) below(path ...string) (names []string) {
	for _, e := range p.Edits {
		if len(e.Path) > len(path) && slices.Equal(e.Path[:len(path)], path) && e.After != "" && !slices.Contains(names, e.Path[len(path)]) {
			names = append(names, e.Path[len(path)])
		}
	}
	return names
}

// maxShown is how many values one question may change.
const maxShown = 60

var errCluster = errors.New("this gateway runs on Postgres, where each node has files of its own, so a change from a chat would reach only one; make it on every node")

// withChanges completes a plan that changes the config, if the whole config would load with it.
func (d *desk) withChanges(t *turn.Turn, p *plan, changes ...config.Change) (_ *plan, err error) {
	if d.env.DB.Shared() {
		return nil, errCluster
	}
	c := d.Config()
	for _, change := range changes {
		if name := c.Overriding(change.Path); name != "" {
			return nil, fmt.Errorf("the variable %s sets that, and wins over the config; it can be changed only on the host", name)
		}
	}
	if p.Edits, err = c.Plan(changes...); err != nil {
		return nil, err
	}
	before, after, err := d.try(p)
	if err != nil {
		return nil, err
	}
	p.Shown, p.Restart = config.Diff(before, after), len(after.AwaitingRestart(before)) > 0
	switch {
	case len(p.Shown) == 0:
		return nil, errors.New("nothing would change, since it is so already")
	case len(p.Shown) > maxShown:
		return nil, fmt.Errorf("that would change more than %d values at once; change one key at a time", maxShown)
	case p.Restart:
		p.Title += ", from the next restart on"
	}
	if err := d.checkAccess(t, after); err != nil {
		return nil, err
	}
	return p, d.checkModel(t, p, before, after)
}

// try returns the config as its files are now, and as the plan would leave it.
func (d *desk) try(p *plan) (before, after *config.Config, err error) {
	c := d.Config()
	if before, err = c.Try(nil, nil); err != nil {
		return nil, nil, fmt.Errorf("the config has a fault that must first be mended on the host: %w", err)
	}
	after, err = c.Try(p.Edits, p.vars(standIn))
	return before, after, err
}

// checkAccess refuses a change after which its own chat could not take it back.
func (d *desk) checkAccess(t *turn.Turn, after *config.Config) error {
	for _, service := range config.Services() {
		if service.Name != t.Address.Channel {
			continue
		}
		for _, account := range after.Accounts(service) {
			if account.ID != t.Address.Account || !account.Enabled {
				continue
			}
			future := channel.Account{Service: service.Name, ID: account.ID, Access: account.Access(after.Permissions.DefaultRole)}
			if role, err := future.Role(d.env.DB.Reader, t.Sender); err != nil || role == t.Role {
				return err
			}
		}
		return errors.New("that would shut the user out of this chat, and they could not undo it; it can be done from the terminal or the dashboard")
	}
	return nil
}

// checkModel has the model tried after a change that touches it, since there is no set-up by chat without one.
func (d *desk) checkModel(t *turn.Turn, p *plan, before, after *config.Config) error {
	primary := func(c *config.Config) string {
		return c.Agents.Defaults.Models.Resolve(config.ByAgent(c, func(a config.Agent) string { return a.Model.Primary })[t.Agent()])
	}
	ref := primary(after)
	provider, _, _ := strings.Cut(ref, "/")
	if ref == primary(before) && reflect.DeepEqual(before.Models.Providers[provider], after.Models.Providers[provider]) {
		return nil
	} else if ref == "" {
		return errors.New("that would leave this agent without a model")
	}
	p.Model = ref
	p.Notes = append(p.Notes, "I keep this only if the model answers a short test.")
	if d.Models().Check(ref, turn.Owner) == nil {
		return nil
	}
	return models.Check(models.Standalone(after.Host, after.Models, after.Agents.Defaults.Models, after.Secrets), ref)
}

// mayLookUp asks first if anyone but an owner may have chosen the address that a plan is about to visit.
func mayLookUp(ctx context.Context, t *turn.Turn, action string) error {
	if t.Role == turn.Owner && !t.Outside.Seen() {
		return nil
	}
	_, err := gate.FrameOf(ctx).Ask("look up", action+"\nNothing changes yet. I will show what I find, and ask again.")
	return err
}
