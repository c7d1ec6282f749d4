package chela

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/engine/intake"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Message is work that the program gives its assistant. Only Text is needed.
type Message struct {
	// Text may be a slash command.
	Text string
	// ID makes sending the message again harmless, also after a restart. It need be unique
	// only within its session.
	ID string
	// Agent is an agent's id, and Session names one of the user's conversations with it.
	Agent, Session string
	// User is whom the program speaks for. Each has sessions, files and memory of their
	// own, and the role "member" unless Role is set. Empty means the owner, and takes no Role.
	User, Role string
	// Untrusted says that the text comes from outside, such as from a mail or a form.
	Untrusted bool
	// Schema, if set, is the JSON Schema of the reply.
	Schema json.RawMessage
	// Channel and Chat name a chat that gets the reply too. A Channel alone means the
	// owner's chat on it.
	Channel, Chat string
	// Verbatim has [App.Publish] send Text to that chat as it is, with no model.
	Verbatim bool
	// OnText, in [App.Ask], gets the reply's pieces as the model writes them.
	OnText func(string)
}

// A Reply is how a message was answered.
type Reply struct {
	_    incomparable
	Text string
	// Session is the session's full key, and Run the id of the turn.
	Session, Run string
	Usage        Usage
}

// A Refusal is an error whose text is fit for the user. Of any other error, a chat is
// only told that something went wrong.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Explain returns the text.
func (r Refusal) Explain() string { return string(r) }

// Ask returns the answer to a message. A turn that fails or is stopped is a [Refusal].
// If ctx ends first, the turn goes on.
//
// Without [App.Start], Ask opens the home folder with no gateway: no channel, no job and
// no fixed port. [App.Close] lets go of it. During [App.Main], it waits for the command
// to open the home folder, as `gateway` does.
func (a *App) Ask(ctx context.Context, m Message) (Reply, error) {
	running, req, err := a.prepare(ctx, m)
	if err != nil {
		return Reply{}, err
	}
	var printer turn.AppendOnlyText
	show := func(text string) {
		if text != "" && m.OnText != nil {
			m.OnText(text)
		}
	}
	req.Awaited = true
	submit := func() error { return running.Intake().Submit(ctx, req) }
	result, err := running.Dispatcher().Follow(ctx, req.Run(), submit, func(e turn.Event) { show(printer.Next(e)) })
	reply := Reply{Text: result.Text, Session: string(result.Session), Run: string(result.Run), Usage: Usage(result.Usage)}
	if err == nil && result.Status != turn.Done {
		return reply, Refusal(cmp.Or(result.Text, "The turn was stopped."))
	} else if err == nil {
		show(printer.Finish(result.Text))
	}
	return reply, err
}

// Publish puts a message on the bus, and returns once it is durable.
func (a *App) Publish(ctx context.Context, m Message) error {
	running, req, err := a.prepare(ctx, m)
	if err != nil {
		return err
	}
	if m.Verbatim {
		return sendVerbatim(running.Intake(), req)
	}
	return running.Intake().Submit(ctx, req)
}

func (a *App) prepare(ctx context.Context, m Message) (*app.App, *turn.Request, error) {
	if m.User == "" && m.Role != "" && turn.Role(m.Role) != turn.Owner {
		return nil, nil, errors.New("a message with a Role needs a User, or it would be in the owner's conversation")
	}
	running, err := a.ensureOpen(ctx)
	if err != nil {
		return nil, nil, err
	}
	in := running.Intake()
	req := m.request(cmp.Or(strings.ToLower(m.Agent), in.Agents[0]))
	if err := in.Roles.Check(req.Role); err != nil || m.Channel == "" && m.Chat == "" {
		return running, req, err
	}
	place, err := in.Place(in.DB.Reader, req.Agent(), m.Channel, m.Chat)
	if err == nil && !place.HasChat() {
		err = turn.Notice(fmt.Sprintf("No owner is known on %s. Name the chat.", m.Channel))
	}
	req.ReplyTo, req.Group = &place, place.Group || place.Role != turn.Owner
	return running, req, err
}

// sendVerbatim sends a request's text to its ReplyTo, as it is.
func sendVerbatim(in *intake.Intake, req *turn.Request) error {
	if req.ReplyTo == nil || req.Text == "" {
		return turn.Notice("A verbatim message needs a text, and a channel or a chat.")
	}
	return in.DB.Update(func(tx *store.Tx) error {
		if seen, err := tx.Seen(req.Run()); seen || err != nil {
			return err
		}
		return tx.Answer(req, turn.Done, in.Secrets.Redact(req.Text))
	})
}

func (m Message) request(agent string) *turn.Request {
	req := turn.NewRequest(turn.HostAuthority(turn.ParseSessionKey(m.Session, agent)), turn.FromUser, "", m.Text)
	req.Role, req.Foreign, req.Schema = cmp.Or(turn.Role(m.Role), turn.Owner), m.Untrusted, codec.Raw(m.Schema)
	if m.User != "" {
		req.Role, req.Sender.ID, req.Address.Channel = cmp.Or(turn.Role(m.Role), turn.Member), m.User, turn.ProgramChannel
		req.Session = turn.NewSessionKey(agent, turn.ProgramChannel, "direct", m.User, cmp.Or(m.Session, turn.MainSession))
	}
	req.Source = fmt.Sprintf("program:%q:%s", req.Session, cmp.Or(m.ID, rand.Text()))
	return req
}

// A Turn is the message that is being answered.
type Turn struct {
	_    incomparable
	Text string
	// Run identifies the turn, and is the same when it resumes after a wait or a restart.
	Run, Session, Agent string
	// User is the sender's id on Channel.
	User, UserName, Role string
	Channel, Chat        string
	Group                bool
	// Origin is "user", "cron", "heartbeat", "hook", "agent" or "event".
	Origin string
	// Dir is the folder in which its tools work.
	Dir string
}

// TurnOf returns the turn that a tool, command, model or workflow is called in.
func TurnOf(ctx context.Context) Turn {
	t := turn.From(ctx)
	if t == nil {
		return Turn{}
	}
	return Turn{
		Text: t.Text, Run: string(t.Claim.Run), Session: string(t.Session), Agent: t.Agent(), User: t.Sender.ID, UserName: t.Sender.Name, Role: string(t.Role),
		Channel: t.Address.Channel, Chat: t.Address.Chat, Group: t.Group, Origin: string(t.Origin), Dir: t.Dir,
	}
}
