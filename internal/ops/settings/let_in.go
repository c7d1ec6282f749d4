package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A pairing is a [store.Pairing] with all that is needed to make it again.
type pairing struct {
	store.Pairing
	ChatID string `json:"chat"`
}

func (p pairing) stored() store.Pairing {
	p.Chat = p.ChatID
	return p.Pairing
}

// A visitor is a person or a group that waits to be let in.
type visitor struct {
	person *store.Pairing
	group  *activity.Knock
	// names are what an owner may call them by, and text describes them.
	names []string
	text  string
}

func (d *desk) visitors() (all []visitor, err error) {
	db := d.env.DB.Reader
	pairings, err := channel.Pairings(db, "")
	for _, p := range pairings {
		if p.Role == "" {
			text := fmt.Sprintf("the person %q (%s on %s, code %s), who wrote %s", p.Name, p.Sender, p.Channel, p.Code, humanize.Time(p.Created))
			all = append(all, visitor{person: &p, names: []string{p.Name, p.Code, p.Sender, p.Channel + ":" + p.Sender}, text: text})
		}
	}
	for _, k := range d.Activity.Knocks() {
		account := d.Routes().Account(k.Group)
		if account == nil {
			continue
		}
		if _, listed := account.Access.Groups[k.Group.Chat]; !listed {
			text := fmt.Sprintf("the group %q (%s on %s), where %q (%s) mentioned me %s", k.Title, k.Group.Chat, k.Group.Channel, k.Sender.Name, k.Sender.ID, humanize.Time(k.Time))
			all = append(all, visitor{group: &k, names: []string{k.Title, k.Group.Chat, "group", "the group"}, text: text})
		}
	}
	return all, err
}

const nobodyWaits = "Nobody is waiting. A person must first write to the bot, and then waits for an hour. For a group, someone must mention the bot there."

func describeVisitors(t *turn.Turn, all []visitor) string {
	if len(all) == 0 {
		return nobodyWaits
	}
	t.Outside.Add("the names that strangers gave themselves")
	text := "These wait to be let in:"
	for _, v := range all {
		text += "\n- " + v.text
	}
	return text
}

func (d *desk) listWaiting(t *turn.Turn) (string, error) {
	all, err := d.visitors()
	return describeVisitors(t, all), err
}

// isCalled reports whether a name is one of the visitor's, or some whole words of the first.
func (v visitor) isCalled(name string) bool {
	spaced := func(text string) string { return " " + strings.Join(strings.Fields(strings.ToLower(text)), " ") + " " }
	return name == "" || slices.ContainsFunc(v.names, func(own string) bool { return strings.EqualFold(own, name) }) || strings.Contains(spaced(v.names[0]), spaced(name))
}

func (d *desk) planLetIn(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	name, role := a.Name, turn.Role(strings.ToLower(cmp.Or(a.Value, string(turn.Member))))
	if name == "" && d.Roles.Check(role) != nil {
		name, role = a.Value, turn.Member
	}
	all, err := d.visitors()
	if err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(slices.Clone(all), func(v visitor) bool { return !v.isCalled(name) })
	switch {
	case len(named) == 0:
		return nil, fmt.Errorf("%q is not waiting. %s", name, describeVisitors(t, all))
	case len(named) > 1:
		return nil, fmt.Errorf("that fits several; ask which is meant, and give the code or the id. %s", describeVisitors(t, named))
	case named[0].group != nil:
		return d.planGroup(t, named[0])
	}
	if err := d.Roles.Check(role); err != nil {
		return nil, err
	}
	who := pairing{*named[0].person, named[0].person.Chat}
	who.Role = role
	p := &plan{
		Action: "Let in " + named[0].text, Person: &who, Shown: []string{fmt.Sprintf("role: none → %s", role)},
		Notes: []string{"Anyone can choose any name. If in doubt, ask them for their code."},
	}
	if role == turn.Owner {
		p.Notes = append(p.Notes, "An owner has all of your rights, and your files and notes.")
	}
	return p, nil
}

func (d *desk) planGroup(t *turn.Turn, v visitor) (*plan, error) {
	at, c := v.group.Group, d.Config()
	if d.Routes().Account(at).Access.GroupPolicy == string(channel.Disabled) {
		return nil, fmt.Errorf(`groups are switched off there; first set channels.%s.groupPolicy to "allowlist"`, at.Channel)
	}
	path := []string{"channels", at.Channel}
	var changes []config.Change
	if account := append(slices.Clone(path), "accounts", at.Account); c.IsSet(strings.Join(account, ".")) {
		// An account's own groups replace those that it has inherited.
		inherited, own := c.At("channels."+at.Channel+".groups"), c.At(strings.Join(account, ".")+".groups")
		if data, err := codec.Marshal(inherited); err == nil && reflect.DeepEqual(inherited, own) {
			changes = append(changes, config.Change{Path: append(slices.Clone(account), "groups"), Literal: string(data)})
		}
		path = account
	}
	changes = append(changes, config.Change{Path: append(path, "groups", at.Chat), Literal: "{ requireMention: true }"})
	p := &plan{Action: "Answer in " + v.text, Title: "the group " + at.Chat + " on " + at.Channel}
	p.Notes = []string{"I answer there when I am mentioned, and only to people who are let in."}
	return d.withChanges(t, p, changes...)
}

func (a *attempt) letIn() error {
	who := a.plan.Person.stored()
	now, err := a.env.DB.Pairing(who.Channel, who.Account, who.Sender)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	} else if now.Role != "" {
		return fmt.Errorf("they have been let in since I asked, as %s", now.Role)
	}
	if now.Code != "" {
		// They may have written again, and have a new code.
		a.plan.Person.Code, who.Code = now.Code, now.Code
	}
	a.inTx = func(tx *store.Tx) error {
		return errors.Join(channel.Approve(tx, who, a.approver), tx.ReviewAccess(a.approver))
	}
	a.made = []undo.Change{accessChange(*a.plan.Person, true)}
	a.told = []string{fmt.Sprintf("✅ %s is in, as %s, and has been told.", markdown.Literal(who.Channel+":"+who.Sender), who.Role)}
	return nil
}
