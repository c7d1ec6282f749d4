package machine

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/turn"
)

// An Offer is what a node says that it can do.
type Offer struct {
	Commands []string     `json:"commands"`
	Policy   *wire.Policy `json:"policy,omitzero"`
}

// An offer has to fit a question, since the owner must see all of it.
const maxCommands, maxPolicyBytes = 128, 4000

var commandName = lazy.Regexp(`^[A-Za-z][A-Za-z0-9._-]{0,63}$`)

// check refuses an offer that could not be shown as it is.
func (o Offer) check() error {
	if len(o.Commands) > maxCommands || slices.ContainsFunc(o.Commands, func(name string) bool { return !commandName().MatchString(name) }) {
		return turn.Notice(fmt.Sprintf("a node offers at most %d commands, with names like camera.snap", maxCommands))
	}
	if p := o.Policy; p != nil {
		all := p.Folder + strings.Join(slices.Concat(p.Read, p.Write, p.Hosts), ", ")
		if len(all) > maxPolicyBytes || strings.ContainsFunc(all, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			return turn.Notice(fmt.Sprintf("a node's folders and hosts take at most %d bytes, and no control characters; grant fewer", maxPolicyBytes))
		}
	}
	return nil
}

// Confined reports whether commands run in a sandbox.
func (o Offer) Confined() bool { return o.Policy != nil && !o.Policy.Unconfined }

func (o Offer) covers(other Offer) bool {
	return subset(other.Commands, o.Commands) && o.coversPolicy(other)
}

func (o Offer) coversPolicy(other Offer) bool {
	have, want := o.Policy, other.Policy
	if have == nil || want == nil {
		return have == want
	}
	return (have.Unconfined || !want.Unconfined) && want.Folder == have.Folder &&
		subset(want.Read, slices.Concat(have.Read, have.Write)) && subset(want.Write, have.Write) && subset(want.Hosts, have.Hosts)
}

// allows reports whether an approved offer lets a command of the present one be used. A node
// applies its policy as a whole, so a wider one holds back all that depends on it.
func (o Offer) allows(present Offer, command string) bool {
	return slices.Contains(o.Commands, command) && (command == wire.Notify || o.coversPolicy(present))
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
}

// Lines puts an offer in words, one ability a line.
func (o Offer) Lines() (lines []string) {
	rest := slices.Clone(o.Commands)
	add := func(words string, commands ...string) {
		before := len(rest)
		rest = slices.DeleteFunc(rest, func(name string) bool { return slices.Contains(commands, name) })
		if len(rest) < before {
			lines = append(lines, words)
		}
	}
	if o.Confined() {
		add("run commands in its sandbox", wire.Run)
	} else {
		add("run commands without a sandbox", wire.Run, "system.run.prepare")
	}
	if p := o.Policy; p == nil {
		add("read any of its files", wire.Fetch, wire.List)
	} else {
		add("read files in "+strings.Join(slices.Concat([]string{p.Folder}, p.Read, p.Write), ", "), wire.Fetch, wire.List)
		if runs := slices.Contains(o.Commands, wire.Run) && !p.Unconfined; runs {
			lines = append(lines, "let commands change "+strings.Join(append([]string{p.Folder}, p.Write...), ", "))
			if len(p.Hosts) > 0 {
				lines = append(lines, "let commands reach "+strings.Join(p.Hosts, ", "))
			}
		}
	}
	add("show notifications", wire.Notify)
	add("use its camera", wire.Photo, wire.Clip, "camera.list")
	add("see its screen", wire.Snapshot, wire.Record)
	add("tell its location", wire.Locate)
	if len(rest) > 0 {
		lines = append(lines, "carry out "+strings.Join(rest, ", "))
	}
	if len(lines) == 0 {
		return []string{"do nothing yet"}
	}
	return lines
}
