package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Pending is a request of a node's, to be paired or to offer more.
type Pending struct {
	Code string `json:"requestId"`
	Profile
	Offer
	// Abilities is the offer in words.
	Abilities []string `json:"abilities"`
	// More says that the node is paired already.
	More  bool  `json:"isRepair,omitzero"`
	Asked int64 `json:"ts"`
}

// A Decision is how a request has ended: "approved" or "rejected".
type Decision struct {
	Code     string  `json:"requestId"`
	ID       string  `json:"nodeId"`
	Decision string  `json:"decision"`
	Node     Profile `json:"node"`
	Time     int64   `json:"ts"`
}

// The topics of nodes.
var (
	Asked   = store.NewTopic[Pending]("machine asked")
	Decided = store.NewTopic[Decision]("machine decided")
)

func (r *record) pending() Pending {
	return Pending{r.Request.Code, r.Profile, r.Request.Offer, r.Request.Offer.Lines(), r.paired(), r.Request.Asked.UnixMilli()}
}

// Waiting lists the requests that nobody has answered.
func (r *Registry) Waiting() (waiting []Pending, err error) {
	all, err := r.all()
	for _, rec := range all {
		if rec.waits() {
			waiting = append(waiting, rec.pending())
		}
	}
	return waiting, err
}

func (all records) withCode(code string) *record {
	for i, rec := range all {
		if rec.Request != nil && strings.EqualFold(rec.Request.Code, strings.TrimSpace(code)) && (rec.waits() || rec.Request.Rejected) {
			return &all[i]
		}
	}
	return nil
}

// HasCode reports whether a code is that of a node's request.
func (r *Registry) HasCode(code string) bool {
	all, _ := r.all() // The caller goes on to other requests, and meets the same error there.
	return all.withCode(code) != nil
}

// Decide answers a request. One that was rejected can still be approved.
func (r *Registry) Decide(tx *store.Tx, who, code string, approve bool) (d Decision, err error) {
	err = r.change(tx, func(all *records) error {
		rec := all.withCode(code)
		if rec == nil {
			return turn.Notice(fmt.Sprintf("No node waits with the code %q. It has been answered, or is over a day old. See `chela nodes`.", code))
		}
		q, what := rec.Request, "rejected"
		q.Rejected = true
		if approve {
			// What a node has stopped offering for a while stays approved.
			commands := slices.Concat(rec.Allowed.Commands, q.Offer.Commands)
			slices.Sort(commands)
			what, rec.Request, rec.Allowed = "approved", nil, Offer{slices.Compact(commands), q.Offer.Policy}
			if !rec.paired() {
				rec.Name, rec.Approved = all.freeName(rec.Profile), time.Now()
			}
		}
		d = Decision{q.Code, rec.ID, what, rec.Profile, time.Now().UnixMilli()}
		Decided.Announce(tx, d)
		return errors.Join(tx.CloseQuestion(topic(q.Code), answered(d, q.Offer)), audit(tx, what, who, rec, q.Offer))
	})
	return d, err
}

// edit changes the record of a paired node.
func (r *Registry) edit(tx *store.Tx, name string, f func(records, *record) error) (p Profile, err error) {
	n, err := r.Find(name)
	if err != nil {
		return p, err
	}
	err = r.change(tx, func(all *records) error {
		rec := all.find(n.ID)
		if rec == nil || !rec.paired() {
			return turn.Notice("That node has just been removed.")
		}
		err := f(*all, rec)
		p = rec.Profile
		return err
	})
	return p, err
}

// Remove locks a node out. It is then as one that was turned away, and so does not ask again.
func (r *Registry) Remove(tx *store.Tx, who, name string) (Profile, error) {
	return r.edit(tx, name, func(_ records, rec *record) error {
		had, id := rec.Allowed, rec.ID
		*rec = record{Profile: rec.Profile, Request: &request{Code: shortcode.New(), Offer: had, Asked: time.Now(), Rejected: true}}
		tx.AfterCommit(func() { r.Links.drop(id) })
		return audit(tx, "removed", who, rec, had)
	})
}

// Rename gives a node the name by which the owner and the model know it.
func (r *Registry) Rename(tx *store.Tx, who, name, to string) (Profile, error) {
	return r.edit(tx, name, func(all records, rec *record) error {
		switch to = strings.TrimSpace(to); {
		case to == "" || feature.PlainName(to) != to:
			return turn.Notice(fmt.Sprintf("A node's name has up to %d letters, digits, spaces, dots and hyphens.", feature.MaxNameLength))
		case all.taken(to, rec.ID):
			return turn.Notice(fmt.Sprintf("Another node is named %q. Choose another name.", to))
		}
		rec.Name = to
		return audit(tx, "renamed", who, rec, rec.Allowed)
	})
}
