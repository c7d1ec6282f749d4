// Package machine knows the owner's other machines, which OpenClaw's protocol calls nodes: who is
// paired, what each may be asked for, and how a request gets there. It has nothing to do with
// the members of a cluster, which `store` also calls nodes.
package machine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Profile is what a node says of itself, in a form that is safe to show.
type Profile struct {
	// ID is the SHA-256 of the node's key, in hex.
	ID       string `json:"nodeId"`
	Name     string `json:"displayName"`
	Platform string `json:"platform,omitzero"`
	RemoteIP string `json:"remoteIp,omitzero"`
}

// A record is a node that is paired, waits, or was turned away.
type record struct {
	Profile
	// Approved is zero unless it is paired.
	Approved time.Time `json:"approved,omitzero"`
	LastSeen time.Time `json:"lastSeen,omitzero"`
	// TokenHash is that of its token, and Confirmed says that the token is known to have arrived.
	TokenHash string `json:"tokenHash,omitzero"`
	Confirmed bool   `json:"confirmed,omitzero"`
	// Allowed is what the owner has approved, and Offered what it declared when it last connected.
	Allowed Offer    `json:"allowed"`
	Offered Offer    `json:"offered"`
	Request *request `json:"request,omitzero"`
}

// A request stays when it is rejected, so that a node which keeps trying does not keep asking.
type request struct {
	Code     string    `json:"code"`
	Offer    Offer     `json:"offer"`
	Asked    time.Time `json:"asked"`
	Rejected bool      `json:"rejected,omitzero"`
}

func (r *record) paired() bool { return !r.Approved.IsZero() }

// waits lets only a stranger's request lapse. A paired node may stay connected, and so not ask again.
func (r *record) waits() bool {
	return r.Request != nil && !r.Request.Rejected && (r.paired() || time.Since(r.Request.Asked) < requestLife)
}

type records []record

func (all records) find(id string) *record {
	if i := slices.IndexFunc(all, func(r record) bool { return r.ID == id }); i >= 0 {
		return &all[i]
	}
	return nil
}

// openCodes lists the requests whose questions have had no answer.
func (all records) openCodes() (codes []string) {
	for _, rec := range all {
		if rec.Request != nil && !rec.Request.Rejected {
			codes = append(codes, rec.Request.Code)
		}
	}
	return codes
}

const stored store.State[records] = "machines"

// ErrCluster is why a cluster has no nodes.
const ErrCluster = turn.Notice("a gateway on Postgres takes no nodes, because a node connects to one member of the cluster and a turn may run on any other")

// A Registry is the nodes under one state of the config.
type Registry struct {
	Env    *feature.Env
	Config Config
	Links  *Links
	// Owners returns the chats in which a new node is asked about.
	Owners func(store.Reader) ([]chat.Address, error)
}

// all returns the records, which the caller must not change. Every turn of an owner's asks.
func (r *Registry) all() (records, error) {
	if r.Env.DB.Shared() {
		return nil, nil
	}
	if cached := r.Links.records.Load(); cached != nil {
		return *cached, nil
	}
	all, err := stored.Get(r.Env.DB.Reader)
	if err == nil {
		r.Links.records.CompareAndSwap(nil, &all)
	}
	return all, err
}

// change stores what f makes of the records, if that differs.
func (r *Registry) change(tx *store.Tx, f func(*records) error) error {
	all, err := stored.Get(tx.Reader)
	if err != nil {
		return err
	}
	before, _ := codec.Marshal(all) // Records always encode.
	open := all.openCodes()
	if err := f(&all); err != nil {
		return err
	}
	for _, code := range open {
		if !slices.Contains(all.openCodes(), code) {
			if err := tx.CloseQuestion(topic(code), "The request with the code "+code+" is no longer open."); err != nil {
				return err
			}
		}
	}
	if after, _ := codec.Marshal(all); bytes.Equal(before, after) {
		return nil
	}
	tx.AfterCommit(func() { r.Links.records.Store(&all) })
	return stored.Set(tx, all)
}

// A Node is a paired machine as it stands.
type Node struct {
	Profile
	// Offer has only the commands that can be used.
	Offer
	// Abilities is that offer in words.
	Abilities []string `json:"abilities"`
	Paired    bool     `json:"paired"`
	Connected bool     `json:"connected"`
	// Withheld says of each other command that it offers why that cannot be used.
	Withheld map[string]string `json:"withheld,omitempty"`
	Approved int64             `json:"approvedAtMs"`
	LastSeen int64             `json:"lastSeenAtMs,omitzero"`

	link *Link
}

// Nodes lists the paired nodes, oldest first.
func (r *Registry) Nodes() (nodes []Node, err error) {
	all, err := r.all()
	for _, rec := range all {
		if rec.paired() {
			nodes = append(nodes, r.view(rec))
		}
	}
	return nodes, err
}

func (r *Registry) view(rec record) Node {
	n := Node{Profile: rec.Profile, Paired: true, Approved: rec.Approved.UnixMilli(), Withheld: map[string]string{}, link: r.Links.get(rec.ID)}
	offered := rec.Offered
	if n.link != nil {
		n.Connected, offered = true, n.link.offer
	}
	if !rec.LastSeen.IsZero() {
		n.LastSeen = rec.LastSeen.UnixMilli()
	}
	if n.Policy = offered.Policy; !rec.Allowed.coversPolicy(offered) {
		n.Policy = rec.Allowed.Policy
	}
	for _, command := range offered.Commands {
		switch why := r.Config.refusal(command); {
		case why != "":
			n.Withheld[command] = why
		case rec.Allowed.allows(offered, command):
			n.Commands = append(n.Commands, command)
		case rec.Request != nil:
			n.Withheld[command] = "the node offers more than the owner has approved, which `chela nodes approve " + rec.Request.Code + "` does"
		}
	}
	n.Abilities = n.Lines()
	return n
}

// minIDPrefix keeps a short name from being taken for the start of an id.
const minIDPrefix = 6

func (p Profile) is(name string) bool {
	name = strings.TrimSpace(name)
	return strings.EqualFold(p.Name, feature.PlainName(name)) || len(name) >= minIDPrefix && strings.HasPrefix(p.ID, name)
}

// Find returns a paired node by its name, or by the start of its id.
func (r *Registry) Find(name string) (Node, error) {
	nodes, err := r.Nodes()
	if err != nil {
		return Node{}, err
	}
	found := slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !n.is(name) })
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(nodes) == 0:
		return Node{}, r.WhyNone()
	case len(found) > 1:
		return Node{}, turn.Notice(fmt.Sprintf("%q could mean %s. Give the whole id.", name, Names(found)))
	}
	return Node{}, turn.Notice(fmt.Sprintf("No node is named %q. There is: %s.", name, Names(nodes)))
}

// ErrNone says that there is no node to choose from.
const ErrNone = turn.Notice("No node is paired. `chela node`, run on the other machine, asks for that.")

// WhyNone explains that there are no nodes.
func (r *Registry) WhyNone() error {
	if r.Env.DB.Shared() {
		return ErrCluster
	}
	return ErrNone
}

// Names lists the names of nodes.
func Names(nodes []Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return strings.Join(names, ", ")
}

// Check returns why a node cannot be asked for a command now.
func (r *Registry) Check(n Node, command string) error {
	switch {
	case !r.Env.Serving:
		return turn.Notice("nodes connect to a gateway, and none is running; start one with `chela gateway`")
	case !n.Connected:
		return absent(n)
	case n.Withheld[command] != "":
		return turn.Notice(fmt.Sprintf("%s cannot be used on the node %s: %s", command, n.Name, n.Withheld[command]))
	case !slices.Contains(n.Commands, command) && command == wire.Notify && n.Policy != nil && n.Platform == "linux":
		return turn.Notice(fmt.Sprintf("the node %s cannot show notifications, since it lacks the program notify-send. "+
			"Install that there (libnotify-bin on Debian and Ubuntu), and start `chela node` again", n.Name))
	case !slices.Contains(n.Commands, command):
		return turn.Notice(fmt.Sprintf("the node %s does not offer %s. It can: %s", n.Name, command, strings.Join(n.Lines(), "; ")))
	}
	return nil
}

func absent(n Node) error {
	return turn.Notice(fmt.Sprintf("the node %s is not connected, so nothing was done. The machine may be asleep or offline, or its node is not running", n.Name))
}
