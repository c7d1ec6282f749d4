// Package intake is where every message arrives. It checks the message, and passes it to the
// command router or the bus.
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An Intake takes messages from chats, the API and other programs.
type Intake struct {
	DB       *store.DB
	Log      *slog.Logger
	Bus      bus.Bus
	Commands *command.Router
	Secrets  *secret.Redactor
	// Taken returns what a sender is told of the keys that were taken out of their message.
	Taken     func(req *turn.Request, keys []string) string
	Intercept Interceptor
	*route.Routes
	Roles policy.Roles
	// Receivers see each chat message in turn, until one takes it.
	Receivers []feature.Receiver
	// Ignored is told of each chat message that reaches no session, and why.
	Ignored func(m chat.Message, reason string)
}

// Submit returns once a request is durable. A [turn.Notice] says why it is refused.
func (in *Intake) Submit(ctx context.Context, req *turn.Request) error {
	if !req.HasChat() { // A chat's message has been offered as it came.
		if taken, err := in.intercept(ctx, req, chat.Message{Text: req.Text}, nil); taken || err != nil {
			return err
		}
	}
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
	req.Group = req.Group || req.Session.IsGroup() // A group's members can ask about its history.
	if keys := secret.Keys(req.Text); len(keys) > 0 && req.Origin == turn.FromUser {
		req.Notice = in.Taken(req, keys)
	}
	req.Rewrite(in.Secrets.Redact)
	return nil
}

// CheckEnvelope is [Intake.Check] for a request from a broker, to which other programs may
// publish too. It fills in what those may leave out.
func (in *Intake) CheckEnvelope(req *turn.Request) error {
	if req.Source == "" || req.Session == "" {
		return turn.Notice("The envelope needs a source, which is its unique id, and a session.")
	}
	req.Session = turn.ParseSessionKey(string(req.Session), in.Agents[0])
	req.Time, req.Origin, req.Role = cmp.Or(req.Time, time.Now()), cmp.Or(req.Origin, turn.FromUser), cmp.Or(req.Role, turn.Viewer)
	if err := in.Roles.Check(req.Role); err != nil {
		return err
	}
	if !req.Published.IsZero() { // A node has checked it.
		return nil
	}
	req.OwnTurn = true // A full queue must not drop it, since its publisher could not be told.
	return in.Check(req)
}
