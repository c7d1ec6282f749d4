package dispatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Intake is the front door: it routes each message to a session, and then to
// the command router or the bus.
type Intake struct {
	DB       *store.DB
	Log      *slog.Logger
	Bus      bus.Bus
	Commands *command.Router
	Secrets  *secret.Redactor
	*Routes
	Roles policy.Roles
	// Ignored is told of each chat message that reaches no session, and why.
	Ignored func(m chat.Message, reason string)
}

// Submit returns once a request is durable. A [turn.Notice] says why it is refused.
func (in *Intake) Submit(ctx context.Context, req *turn.Request) error {
	if err := in.Check(req); err != nil {
		return err
	}
	if routed, err := in.Commands.Route(req); routed {
		return err
	}
	return in.Bus.Publish(ctx, req)
}

// Check refuses a request that may not be answered, and makes another fit to be stored.
func (in *Intake) Check(req *turn.Request) error {
	switch {
	case strings.TrimSpace(req.Text) == "" && len(req.Images)+len(req.Attachments) == 0:
		return turn.Notice("The message is empty. Write something.")
	case len(req.Text) > turn.MaxTextBytes:
		return turn.Notice(fmt.Sprintf("The message is longer than %d MiB. Put it in a file in the workspace instead.", turn.MaxTextBytes>>20))
	case len(req.Session) > 512:
		return turn.Notice("The session's name is longer than 512 bytes. Choose a shorter one.")
	case len(req.User())+len(req.Address.Account)+len(req.Address.Chat)+len(req.Job) > 1024: // all are parts of keys
		return turn.Notice("The ids of the sender and the chat are longer than 1,024 bytes together. Use shorter ones.")
	}
	if err := in.CheckAgent(req.Agent()); err != nil {
		return err
	}
	if err := in.Roles.Admit(req); err != nil {
		return errors.Join(in.DB.Update(func(tx *store.Tx) error {
			return tx.Audit(store.AuditRecord{Kind: "message.denied", Who: req.User(), Session: req.Session, What: "a message", Why: err.Error()})
		}), err)
	}
	req.Group = req.Group || req.Session.IsGroup() // whose history its members can ask about
	req.Rewrite(in.Secrets.Redact)
	return nil
}

// Receive takes a message from a chat. A stranger's never reaches a model.
func (in *Intake) Receive(ctx context.Context, account *channel.Account, m chat.Message) error {
	if m.Bot && !account.Access.AllowBots {
		in.Ignored(m, "the sender is a bot; see `allowBots`")
		return nil
	}
	if m.Group {
		m.Mentioned = account.Continues(m) || m.Mentioned
	}
	req, err := in.Route(in.DB.Reader, account, m)
	switch {
	case err != nil:
		return err
	case req.Role == "":
		return in.turnAway(account, m)
	case account.Looping(m):
		in.Ignored(m, fmt.Sprintf("bots have had %d answers in a row; a person must speak first", channel.MaxBotTurns))
		return nil
	}
	compose(req, account, m)
	if m.Group && req.Text == "" && len(req.Attachments) == 0 {
		req.Text = "(They mention you, and say no more.)"
	}
	err = in.Submit(ctx, req)
	if refusal, ok := errors.AsType[turn.Notice](err); ok {
		// An error would bring the same message back for ever.
		return in.DB.Update(func(tx *store.Tx) error {
			if seen, err := tx.Seen(req.Run()); seen || err != nil {
				return err
			}
			return tx.Answer(req, turn.Failed, refusal.Explain())
		})
	}
	return err
}

func (in *Intake) turnAway(account *channel.Account, m chat.Message) error {
	if m.Group && m.Mentioned {
		in.Ignored(m, "the group or its sender "+m.Sender.ID+" is not let in; see `groups` and `groupAllowFrom`")
		in.Log.Info("ignored a group message: list the group in `groups`, and let the sender in", "channel", account.Service, "group", m.Address.Chat, "sender", m.Sender.ID)
		return nil
	}
	if m.Group {
		in.Ignored(m, "the bot was not mentioned, or the group or sender is not let in; see `groups` and `groupPolicy`")
		m.Mentioned = true
		role, err := account.GroupRole(in.DB.Reader, m)
		if role != "" { // who would have been heard
			account.Overhear(m)
		}
		return err
	}
	in.Log.Info("turned a stranger away", "channel", account.Service, "sender", m.Sender.ID, "dmPolicy", account.Access.Policy)
	if account.Access.Policy != channel.PairingPolicy || m.Bot {
		in.Ignored(m, fmt.Sprintf("dmPolicy %q does not let the sender %s in", account.Access.Policy, m.Sender.ID))
		return nil
	}
	in.Ignored(m, "the sender "+m.Sender.ID+" is not paired; see `chela pairing list`")
	return in.DB.Update(func(tx *store.Tx) error { return channel.OfferPairing(tx, m) })
}
