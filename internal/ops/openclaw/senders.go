package openclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/channel/irc"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/extend/whatsapp"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A sender could write to OpenClaw directly. The id "*" is anyone.
type sender struct {
	channel, account, id string
	// paired is false for one whom the config lets in.
	paired bool
}

func (s sender) user() string { return s.channel + ":" + s.id }

// senderID returns an id as its channel gives it, however the config has written it.
func senderID(service, id string) string {
	if service == "whatsapp" {
		return whatsapp.SenderID(id)
	}
	return id
}

func (im *importer) admit(service, account, id string, paired bool) {
	id, _ = config.Expand(im.vars.all, strings.TrimSpace(id))
	for _, prefix := range []string{service + ":", "tg:", "user:"} {
		id = strings.TrimPrefix(id, prefix)
	}
	id = senderID(service, id)
	if (service == "telegram" || service == "mattermost") && strings.HasPrefix(id, "@") {
		im.warn("Chela lets senders in by id, so %s must pair again.", id)
	} else if service == "irc" && id != "*" {
		im.warn("On IRC a nick or a host proves nothing, so %s is not let in. List account:NAME or login:NAME; see docs/channels/irc.md.", id)
	}
	im.senders = append(im.senders, sender{service, cmp.Or(account, chat.DefaultAccount), id, paired})
}

func (im *importer) findSenders(context.Context) error {
	for _, service := range membersAt(im.theirs, "channels") {
		for _, account := range append(membersAt(service.Value, "accounts"), json5.Member{Value: service.Value}) {
			for _, id := range slices.Concat(itemsAt(account.Value, "allowFrom"), itemsAt(account.Value, "dm", "allowFrom")) {
				im.admit(service.Key, account.Key, id.Text, false)
			}
		}
	}
	waiting := len(im.state.rows("pairing requests", `SELECT 1 FROM channel_pairing_requests`))
	for _, name := range im.list("credentials") {
		var file struct {
			AllowFrom []string   `json:"allowFrom"`
			Requests  []struct{} `json:"requests"`
		}
		base, allows := strings.CutSuffix(name, "-allowFrom.json")
		if name == "whatsapp" {
			im.skip("credentials/whatsapp", "two programs cannot share one linked device; link Chela with `chela channels add whatsapp`")
			continue
		}
		if !allows && !strings.HasSuffix(name, "-pairing.json") {
			im.skip("credentials/"+name, "Chela has no use for it")
			continue
		}
		im.readJSON(&file, "credentials", name)
		service, account, _ := strings.Cut(base, "-")
		for _, id := range file.AllowFrom {
			im.admit(service, account, id, true)
		}
		waiting += len(file.Requests)
	}
	for _, row := range im.state.rows("paired senders", `SELECT channel_key, account_id, entry FROM channel_pairing_allow_entries ORDER BY 1, 2, sort_order`) {
		im.admit(row[0], row[1], row[2], true)
	}
	if waiting > 0 {
		im.skip(fmt.Sprintf("pairing requests (%d)", waiting), "whoever writes again gets a new code")
	}
	return im.findOwners()
}

// findOwners guesses only where a wrong guess would reveal nothing: a sole sender
// who shared the main session was in the owner's conversation already.
func (im *importer) findOwners() error {
	for _, owner := range im.Options.Owners {
		if service, id, _ := strings.Cut(owner, ":"); service == "" || id == "" || id == "*" {
			return fmt.Errorf("--owner %q names no sender; write it as channel:id, such as telegram:123456789", owner)
		}
	}
	users := map[string]bool{}
	for _, s := range im.senders {
		users[s.user()] = true
	}
	owners := slices.Clone(im.Options.Owners)
	for _, item := range itemsAt(take(im.theirs, "commands", "ownerAllowFrom")) {
		id, _ := config.Expand(im.vars.all, item.Text)
		if strings.Contains(id, ":") {
			owners = append(owners, strings.Replace(id, "tg:", "telegram:", 1))
		}
		for _, s := range im.senders {
			if s.id == senderID(s.channel, id) {
				owners = append(owners, s.user())
			}
		}
	}
	if len(owners) == 0 && len(users) == 1 && im.sharedMain {
		owners = append(owners, im.senders[0].user())
	}
	owners = slices.DeleteFunc(owners, func(owner string) bool { return strings.HasSuffix(owner, ":*") })
	for i, owner := range owners {
		service, id, _ := strings.Cut(owner, ":")
		owners[i] = service + ":" + senderID(service, id)
	}
	slices.Sort(owners)
	paired, err := channel.Pairings(im.db.Reader, "")
	settled := slices.ContainsFunc(paired, func(p store.Pairing) bool { return p.Role == turn.Owner })
	im.Report.Owners = slices.Compact(owners)
	if len(owners) == 0 && len(users) > 0 && !settled {
		im.warn("No sender is known to be you, so all are members, who have no files or commands and cannot see the main conversation. "+
			"Import again with `--owner channel:id`. The senders are %s.", strings.Join(slices.Sorted(maps.Keys(users)), ", "))
	}
	return err
}

func (im *importer) isOwner(user string) bool { return slices.Contains(im.Report.Owners, user) }

func (im *importer) importSenders(context.Context) error {
	senders := slices.Clone(im.senders)
	for _, owner := range im.Report.Owners {
		if service, id, _ := strings.Cut(owner, ":"); !slices.ContainsFunc(senders, func(s sender) bool { return s.user() == owner }) {
			senders = append(senders, sender{service, chat.DefaultAccount, id, true})
		}
	}
	for _, s := range senders {
		role := turn.Member
		switch {
		case s.id == "*" || s.channel == "irc" && !irc.IsIdentity(s.id) || !s.paired && !im.isOwner(s.user()):
			continue
		case !im.ours.HasChannel(s.channel):
			im.skip("sender "+s.user(), "Chela's config has no channel %s", s.channel)
			continue
		case im.isOwner(s.user()):
			role = turn.Owner
		}
		who := s.channel + ":" + s.account + ":" + s.id
		added, err := im.once(string(role), who, func(tx *store.Tx) (bool, error) {
			known, err := tx.Pairing(s.channel, s.account, s.id)
			if err != nil && !errors.Is(err, store.ErrNotFound) || known.Role == role || known.Role != "" && role != turn.Owner {
				return false, err
			}
			return true, errors.Join(
				tx.PutPairing(store.Pairing{Channel: s.channel, Account: s.account, Sender: s.id, Chat: s.id, Code: shortcode.New(), Role: role}),
				tx.Audit(store.AuditRecord{Kind: "pairing.imported", Who: hostUser, What: s.user() + " " + string(role)}),
				importedMarker(string(turn.Member), who).Set(tx, true))
		})
		if added {
			im.Senders++
		} else if err != nil {
			return err
		}
	}
	return nil
}
