package machine

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	requestLife = 24 * time.Hour
	// Anyone who reaches the port can ask, so these bound the questions and what is kept.
	maxWaiting, maxRejected = 3, 32
)

// A Hello is a node that has proven its key.
type Hello struct {
	Profile
	Offer Offer
	// Tokens are those that it has sent. IsOwners is asked only if none of them is its own.
	Tokens   []string
	IsOwners func() bool
}

// An Unpaired error says that a node is not let in until the owner approves its code.
type Unpaired struct {
	// Code is empty if too many others wait.
	Code     string
	Rejected bool
}

func (u *Unpaired) Error() string {
	switch {
	case u.Code == "":
		return "three nodes are waiting already; reject one with `chela nodes reject` on the gateway"
	case u.Rejected:
		return "the owner has turned this node away; `chela nodes approve " + u.Code + "` on the gateway lets it in"
	}
	return "approve code " + u.Code + " in your chat, or run `chela nodes approve " + u.Code + "` on the gateway"
}

// ErrToken refuses a paired node that has lost its token.
const ErrToken = turn.Notice("this node's token is wrong; run `chela nodes remove` on the gateway, and pair it again")

func hash(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

func (r *record) holds(tokens []string) bool {
	return slices.ContainsFunc(tokens, func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(hash(token)), []byte(r.TokenHash)) == 1
	})
}

// Admit decides whether a node is let in, and returns the token that it has earned, if any.
func (r *Registry) Admit(h Hello) (issued string, err error) {
	if r.Env.DB.Shared() {
		return "", ErrCluster
	}
	all, err := r.all()
	if err := cmp.Or(err, h.Offer.check()); err != nil {
		return "", err
	}
	h.Name, h.Platform = cmp.Or(feature.PlainName(h.Name), "node"), feature.PlainName(h.Platform)
	known := all.find(h.ID)
	vouched := known != nil && known.Confirmed && !known.holds(h.Tokens) && h.IsOwners()
	// A refusal is no failure of the transaction, which keeps the request.
	var refusal error
	err = r.Env.DB.Update(func(tx *store.Tx) error {
		issued, refusal = "", nil
		return r.change(tx, func(all *records) (err error) {
			rec := all.find(h.ID)
			switch {
			case rec == nil || !rec.paired():
				refusal, err = r.askToPair(tx, all, h)
				return err
			case rec.holds(h.Tokens):
				rec.Confirmed = true
			case !rec.Confirmed:
				// Until it has shown a token, the greeting that carried the last one may have been lost.
				issued = home.NewToken()
				rec.TokenHash = hash(issued)
			case !vouched:
				refusal = ErrToken
				return nil
			}
			rec.RemoteIP, rec.LastSeen, rec.Offered = h.RemoteIP, time.Now(), h.Offer
			return r.askForMore(tx, rec)
		})
	})
	return issued, cmp.Or(err, refusal)
}

// askToPair changes nothing for a node that has asked before, so the owner approves what they have seen.
func (r *Registry) askToPair(tx *store.Tx, all *records, h Hello) (*Unpaired, error) {
	*all = slices.DeleteFunc(*all, func(rec record) bool { return !rec.paired() && !rec.waits() && !rec.Request.Rejected })
	if rec := all.find(h.ID); rec != nil {
		return &Unpaired{rec.Request.Code, rec.Request.Rejected}, nil
	}
	var waiting, rejected []string
	for _, rec := range *all {
		switch {
		case rec.paired():
		case rec.waits():
			waiting = append(waiting, rec.ID)
		default:
			rejected = append(rejected, rec.ID)
		}
	}
	if len(waiting) >= maxWaiting {
		return &Unpaired{}, nil
	}
	forgotten := rejected[:max(0, len(rejected)-maxRejected)]
	*all = slices.DeleteFunc(*all, func(rec record) bool { return slices.Contains(forgotten, rec.ID) })
	rec := record{Profile: h.Profile, Offered: h.Offer}
	rec.Name = all.freeName(rec.Profile)
	err := r.ask(tx, &rec)
	*all = append(*all, rec)
	return &Unpaired{Code: rec.Request.Code}, err
}

func (r *Registry) askForMore(tx *store.Tx, rec *record) error {
	switch {
	case rec.Allowed.covers(rec.Offered):
		if rec.Request != nil && !rec.Request.Rejected {
			rec.Request = nil
		}
		return nil
	case rec.Request != nil && rec.Request.Offer.covers(rec.Offered):
		return nil
	}
	return r.ask(tx, rec)
}

func (r *Registry) ask(tx *store.Tx, rec *record) error {
	rec.Request = &request{Code: shortcode.New(), Offer: rec.Offered, Asked: time.Now()}
	Asked.Announce(tx, rec.pending())
	chats, err := r.Owners(tx.Reader)
	for _, to := range chats {
		err = errors.Join(err, tx.QueueDelivery("", to, question(rec.pending())))
	}
	return errors.Join(err, audit(tx, "requested", rec.RemoteIP, rec, rec.Offered))
}

// freeName numbers a name that another paired node has, so that none can pose as another.
func (all records) freeName(p Profile) string {
	name := p.Name
	for n := 2; all.taken(name, p.ID); n++ {
		short := []rune(p.Name)
		name = fmt.Sprintf("%s-%d", string(short[:min(len(short), feature.MaxNameLength-4)]), n)
	}
	return name
}

func (all records) taken(name, exceptID string) bool {
	return slices.ContainsFunc(all, func(rec record) bool {
		return rec.paired() && rec.ID != exceptID && strings.EqualFold(rec.Name, name)
	})
}

func audit(tx *store.Tx, what, who string, rec *record, o Offer) error {
	return tx.Audit(store.AuditRecord{Kind: "node." + what, Who: who, What: fmt.Sprintf("%s %q, to %s", rec.ID, rec.Name, strings.Join(o.Lines(), "; "))})
}
