// Package talk has the tools that look into other sessions and write to other chats.
package talk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/zones"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure the tools.
type Options struct {
	DB    *store.DB
	Roles policy.Roles
	// Peers returns the other agents whose sessions an agent may see.
	Peers func(agent string) []string
	// KeptFrom reports whether a user has accounts of their own that a reader may not reach.
	KeptFrom func(user, reader string) bool
	// Send has another session answer a message, which others than the sender may be able to read.
	Send func(ctx context.Context, t *turn.Turn, to turn.SessionKey, message string, shared, wait bool) (string, error)
	// Place finds a chat by its id.
	Place func(db store.Reader, agent, channel, id string) (turn.Authority, error)
	// Recipient finds the chat that a model means by an id or a name.
	Recipient func(db store.Reader, by turn.Authority, channel, target string) (place turn.Authority, known bool, err error)
	// Addressee names a chat in a question to a sender.
	Addressee func(db store.Reader, by turn.Authority, to chat.Address) string
	// Abilities says what can be done to the messages of a chat.
	Abilities func(chat.Address) (reacts, edits bool)
	// Serving is false in a process that is no gateway, and so reaches no chat.
	Serving bool
	// Open returns a file that a turn may send.
	Open      func(t *turn.Turn, path string) (chat.File, error)
	Household Household
	Choices   *choice.Choices

	env *feature.Env
}

// A Household knows people by name, and who has muted whom.
type Household interface {
	PersonPlace(db store.Reader, by turn.Authority, channel, name string) (turn.Authority, error)
	IsOther(by, to turn.Authority) bool
	CheckMuted(db store.Reader, by, to turn.Authority) error
	KeepsPrivate(db store.Reader, user, reader string) bool
}

func (o Options) zone(t *turn.Turn) *time.Location { return o.env.ZoneOf(o.DB.Reader, t.User()) }

// Feature returns the tools. It fills in the options that follow from env.
func Feature(env *feature.Env, o Options) feature.Feature {
	o.DB, o.env, o.Serving = env.DB, env, env.Serving
	return feature.Feature{Tools: o.tools()}
}

func (o Options) tools() []*tool.Tool {
	list := tool.New("sessions_list", "List sessions, last used first.", o.list)
	history := tool.New("sessions_history", "Read the end of another session.", o.history)
	status := tool.New("session_status", "Show this session: the time, the model and how full its window is.", o.status)
	list.ReadOnly, history.ReadOnly, status.ReadOnly = true, true, true
	list.Class, history.Class, status.Class = tool.Reads, tool.Reads, tool.Reads

	send := tool.New("sessions_send", "Have another session's assistant answer a message. Both stay in that session's history.", o.send)
	send.Needs = tool.Typed(func(_ context.Context, t *turn.Turn, args sendArgs) ([]tool.Need, error) {
		to, err := o.target(t, args)
		return []tool.Need{tool.Risky(fmt.Sprintf("send the session %s this: %s", to.Key, args.Message))}, err
	})
	message := tool.New("message", "Send a message or file now, to this chat or another; react with an emoji; or edit or delete a message of yours. Your reply reaches this chat without it.", o.message)
	message.Synonyms, message.Needs = map[string]string{"to": "target", "text": "message", "content": "message", "caption": "message", "path": "media", "filePath": "media", "message_id": "messageId", "reaction": "emoji"}, tool.Typed(o.messageNeeds)
	message.Shortcuts, message.Closed = []tool.Shortcut{sendFile()}, true
	send.Resumable, message.Resumable = true, true
	send.Class, message.Class = tool.Outbound, tool.Outbound

	tools := []*tool.Tool{list, history, status, send, message, o.tellTool(), o.choicesTool()}
	for _, t := range tools {
		t.OnDemand = true
	}
	return tools
}

// sees reports whether a turn may look into a session. In a group it sees no other.
func (o Options) sees(t *turn.Turn, s store.Session) bool {
	mine := o.Roles[t.Role].Sessions == policy.All || s.User == t.User() && !s.Key.IsGroup()
	return s.Key == t.Session || mine && !t.Group && (s.Agent == t.Agent() || slices.Contains(o.Peers(t.Agent()), s.Agent))
}

func (o Options) find(t *turn.Turn, key turn.SessionKey) (store.Session, error) {
	s, err := o.DB.Session(key)
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && !o.sees(t, s):
		err = fmt.Errorf("there is no session %s; sessions_list has their keys", key)
	case err != nil || key == t.Session || key.IsGroup():
	case o.KeptFrom(s.User, t.User()):
		err = fmt.Errorf("the session %s may hold its person's own mail, calendar or contacts, so it is closed to others' turns; the tool message writes to their chat", key)
	case o.Household.KeepsPrivate(o.DB.Reader, s.User, t.User()):
		err = fmt.Errorf("the session %s is its person's own, so it is closed to others' turns; %s writes to their chat", key, policy.TellTool)
	}
	return s, err
}

func (o Options) visible(t *turn.Turn, search string) ([]store.Session, error) {
	filter := store.SessionFilter{Search: search, Limit: 500}
	if o.Roles[t.Role].Sessions != policy.All {
		filter.User = t.User()
	}
	all, err := o.DB.Sessions(filter)
	return slices.DeleteFunc(all, func(s store.Session) bool { return !o.sees(t, s) }), err
}

type listArgs struct {
	Limit         int `json:"limit,omitzero"`
	ActiveMinutes int `json:"activeMinutes,omitzero"`
}

func (o Options) list(_ context.Context, t *turn.Turn, args listArgs) (string, error) {
	all, err := o.visible(t, "")
	var lines []string
	for _, s := range all {
		if len(lines) < cmp.Or(max(args.Limit, 0), 20) && (args.ActiveMinutes <= 0 || time.Since(s.Updated).Minutes() <= float64(args.ActiveMinutes)) {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s, last used %s %s", s.Key, s.Updated.In(o.zone(t)).Format("2006-01-02 15:04"), s.Label)))
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are none."), err
}

type historyArgs struct {
	Session      string `json:"sessionKey"`
	Limit        int    `json:"limit,omitzero"`
	IncludeTools bool   `json:"includeTools,omitzero"`
}

func (o Options) history(_ context.Context, t *turn.Turn, args historyArgs) (string, error) {
	if args.Session == "" {
		return "", errors.New("the sessionKey is empty; sessions_list has the keys")
	}
	s, err := o.find(t, turn.ParseSessionKey(args.Session, t.Agent()))
	if err != nil {
		return "", err
	}
	conversation, err := o.DB.CurrentConversation(s.Key)
	if errors.Is(err, store.ErrNotFound) {
		return "Nothing has been said since it was reset.", nil
	} else if err != nil {
		return "", err
	}
	entries, err := o.DB.LastEntries(conversation.ID, math.MaxInt64, min(cmp.Or(max(args.Limit, 0), 30), 200))
	if err == nil {
		entries, err = o.DB.WithoutForgotten(entries)
	}
	outside, readErr := o.DB.Outside(conversation.ID)
	t.Outside.Add(outside...)
	if s.User != t.User() && s.User != turn.HostUser {
		t.Outside.Add("someone else's session")
	}
	if !args.IncludeTools {
		entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return e.Message.Role == llm.Tool || len(e.Message.Calls) > 0 })
	}
	return sessions.Markdown(entries), errors.Join(err, readErr)
}

func (o Options) status(_ context.Context, t *turn.Turn, _ struct{}) (string, error) {
	last, err := o.DB.LastEntries(t.Claim.Conversation, math.MaxInt64, 1)
	var used llm.Usage
	if len(last) > 0 {
		used = last[0].Message.Usage
	}
	return fmt.Sprintf("Session: %s\nRole: %s\nTime: %s (%s)\nModel: %s\nWindow: %d of %d tokens\nHas read untrusted content: %t",
		t.Session, t.Role, time.Now().In(o.zone(t)).Format("Mon 2006-01-02 15:04:05"), zones.Name(o.zone(t)), t.Answerer.Ref(),
		used.Input+used.CacheRead+used.CacheWrite, t.Window, t.Outside.Seen()), err
}

type sendArgs struct {
	Message string `json:"message"`
	Session string `json:"sessionKey,omitzero"`
	Label   string `json:"label,omitzero" jsonschema:"instead of sessionKey"`
	Agent   string `json:"agentId,omitzero"`
	Timeout *int   `json:"timeoutSeconds,omitzero" jsonschema:"0 does not wait; the reply is then announced"`
}

func (o Options) target(t *turn.Turn, args sendArgs) (store.Session, error) {
	if strings.TrimSpace(args.Message) == "" {
		return store.Session{}, errors.New("the message is empty; say what to send")
	}
	key := turn.ParseSessionKey(args.Session, cmp.Or(args.Agent, t.Agent()))
	if args.Agent != "" && !strings.EqualFold(key.Agent(), args.Agent) {
		return store.Session{}, fmt.Errorf("the sessionKey %s is not a session of the agentId %s; give only one", key, args.Agent)
	}
	if args.Label != "" {
		all, err := o.visible(t, args.Label)
		i := slices.IndexFunc(all, func(s store.Session) bool {
			return strings.EqualFold(s.Label, args.Label) && (args.Session == "" || s.Key == key) && (args.Agent == "" || strings.EqualFold(s.Agent, args.Agent))
		})
		if i < 0 && args.Session+args.Agent != "" {
			return store.Session{}, cmp.Or(err, fmt.Errorf("the label %q fits no session with that sessionKey or agentId; give only one", args.Label))
		}
		if i < 0 {
			return store.Session{}, cmp.Or(err, fmt.Errorf("no session has the label %q; sessions_list shows them", args.Label))
		}
		key = all[i].Key
	}
	if key == t.Session {
		return store.Session{}, errors.New("that is this session; name another")
	}
	// An agent's main session is there to be written to, even before its first message.
	if main := (store.Session{Key: key, Agent: key.Agent(), User: turn.HostUser}); key == turn.ParseSessionKey("", key.Agent()) && o.sees(t, main) {
		if _, err := o.DB.Session(key); errors.Is(err, store.ErrNotFound) {
			return main, nil
		}
	}
	return o.find(t, key)
}

func (o Options) send(ctx context.Context, t *turn.Turn, args sendArgs) (string, error) {
	to, err := o.target(t, args)
	if err != nil {
		return "", err
	}
	shared := to.Key.IsGroup() || to.User != t.User() && to.User != turn.HostUser
	return o.Send(ctx, t, to.Key, args.Message, shared, args.Timeout == nil || *args.Timeout > 0)
}
