// Package delegate hands work to subagents, and their results back. A subagent is a
// turn in a session of its own, so it is as durable as any, and its parent holds no
// slot while it waits.
package delegate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// Options configure a [Registry].
type Options struct {
	DB    *store.DB
	Log   *slog.Logger
	Roles policy.Roles
	// Owners returns the chats that hear of a result which could not be handed over.
	Owners func(store.Reader) ([]chat.Address, error)
	// Peers returns the other agents that an agent may hand work to.
	Peers func(agent string) []string
	Types map[string]Type
	// MaxOpen counts for a session and MaxPerTurn for a turn, both with descendants.
	MaxOpen, MaxPerTurn, MaxDepth int
	// Model and TimeoutSeconds are for a subagent that is given none.
	Model          string
	TimeoutSeconds int
}

// A Type is a kind of subagent.
type Type struct {
	Description, SystemPrompt, Model string
	// Tools, unless it is nil, narrows the caller's.
	Tools []string
	// ToChat sends the result straight to the chat, and the caller only a note.
	ToChat bool
}

// GeneralPurpose is the type that always exists.
const GeneralPurpose = "general-purpose"

// A Registry starts subagents and keeps track of them.
type Registry struct{ Options }

// An assignment is work for a subagent.
type assignment struct {
	Type
	task, label, agent, think string
	timeoutSeconds            int
	background                bool
	// session is an existing session to work in. Empty means a new one.
	session turn.SessionKey
	// shared says that others can read that session.
	shared bool
}

// Tools that no subagent has, because it speaks only to its caller; and those that
// only one above the deepest level has.
var (
	callersOnly = []string{"cron", "message", "gateway", "sessions_*", "subagents", "memory_save"}
	parentsOnly = []string{"task", "agents_list"}
)

const briefing = "You are a subagent with one task, given by another assistant. Nobody can answer questions. Your last message is all that it gets: make that the complete result."

// run starts the subagent of the current call, unless an earlier attempt has. It
// returns [turn.ErrWaiting] until one that is waited for has ended.
func (r *Registry) run(ctx context.Context, t *turn.Turn, o assignment) (text string, err error) {
	frame := gate.FrameOf(ctx)
	id := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, t.Claim.Run, frame.Key)))[:12]
	var s store.Subagent
	err = r.DB.Advance(t.Claim, func(tx *store.Tx) (err error) {
		s, err = tx.Subagent(id)
		if errors.Is(err, store.ErrNotFound) {
			s, err = r.start(tx, t, frame, id, o)
		}
		if err != nil || s.Background || !s.Open {
			return err
		}
		return tx.Suspend(t.Claim.Run)
	})
	switch {
	case err != nil:
		return "", err
	case s.Background:
		return fmt.Sprintf("Started %s in the background. You will be told when it ends, so do not wait or poll.", s.ID), nil
	case s.Open:
		return "", turn.ErrWaiting
	}
	t.Outside.Add(outsideOf(&s)...)
	if s.Status != turn.Done {
		return "", fmt.Errorf("the subagent did not finish: %s", cmp.Or(s.Note, s.Result))
	}
	if s.ToChat {
		return "Its result is on its way to the user. Do not repeat it.", nil
	}
	return s.Result, nil
}

func (r *Registry) start(tx *store.Tx, t *turn.Turn, frame *gate.Frame, id string, o assignment) (s store.Subagent, err error) {
	place := turn.Delegation{Depth: t.Delegation.Depth + 1, Root: cmp.Or(t.Delegation.Root, t.Claim.Run), Home: cmp.Or(t.Delegation.Home, t.Session)}
	if err := r.checkRoom(tx.Reader, place); err != nil {
		return s, err
	}
	req := turn.NewRequest(t.Authority, turn.FromAgent, "subagent:"+id, o.task)
	// Others wrote a shared session's history, and it is read with the caller's rights.
	req.Silent, req.Foreign, req.Delegation, req.Group = true, o.shared, place, t.Group || o.shared
	req.MarkForeign(t.Outside.Sources()...)
	req.Think, req.TimeoutSeconds, req.Model = o.think, cmp.Or(o.timeoutSeconds, r.TimeoutSeconds), o.Model
	req.Only, req.Awaited = []string{}, t.Awaited && !o.background
	for _, tool := range frame.Allowed() {
		if name := tool.Name; (o.Tools == nil || policy.Names(o.Tools, name)) && !policy.Names(callersOnly, name) && (place.Depth < r.MaxDepth || !policy.Names(parentsOnly, name)) {
			req.Only = append(req.Only, name)
		}
	}
	grants := turn.ConversationID(0)
	req.Session = o.session
	if o.session == "" {
		req.Session, grants = turn.NewSessionKey(cmp.Or(o.agent, t.Agent()), turn.SubagentSession, id), t.Claim.Conversation
		req.Instructions, req.Model = briefing+"\n"+o.SystemPrompt, cmp.Or(o.Model, r.Model)
	}
	if err := r.checkAgent(t, req.Agent()); err != nil {
		return s, err
	}
	// Work that runs unattended has no chat in which a result could be announced.
	background := o.background && !t.Silent
	busy, err := tx.OpenWork(req.Session)
	if err != nil {
		return s, err
	}
	background = background || len(busy) > 0
	if background && t.Silent { // Two sessions that waited for each other would never end.
		return s, errors.New("that session is busy; try again later")
	}
	s = store.Subagent{
		ID: id, Label: textfile.Excerpt(cmp.Or(o.label, o.task), 60), Session: req.Session, Run: req.Run(), ParentRun: t.Claim.Run, Parent: t.Session,
		Delegation: place, Requester: t.Authority, Background: background, ToChat: o.ToChat && t.Delivers(),
		Status: turn.Running, Open: true, Started: req.Time,
	}
	return s, tx.AddSubagent(&s, req, grants)
}

func (r *Registry) checkAgent(t *turn.Turn, agent string) error {
	if agent == t.Agent() {
		return nil
	}
	if peers := r.Peers(t.Agent()); !slices.Contains(peers, agent) {
		return fmt.Errorf("the agent %q is not among those that this one may hand work to: %q; the owner lists them in subagents.allowAgents", agent, peers)
	}
	return r.Roles.Admit(&turn.Request{Authority: turn.Authority{Role: t.Role, Session: t.Session.Of(agent)}})
}

func (r *Registry) checkRoom(db store.Reader, place turn.Delegation) error {
	family, err := db.Subagents(place.Home, r.MaxOpen+r.MaxPerTurn)
	working, ofTurn := 0, 0
	for _, s := range family {
		if s.Status == turn.Running {
			working++
		}
		if s.Root == place.Root {
			ofTurn++
		}
	}
	switch {
	case place.Depth > r.MaxDepth:
		return fmt.Errorf("subagents may go only %d deep (agents.defaults.subagents.maxSpawnDepth); do it yourself", r.MaxDepth)
	case working >= r.MaxOpen:
		return fmt.Errorf("%d subagents are at work, which is the most (agents.defaults.subagents.maxConcurrent); start this one when they have ended", working)
	case ofTurn >= r.MaxPerTurn:
		return fmt.Errorf("this turn has started %d subagents, which is the most (agents.defaults.subagents.maxPerTurn); do the rest yourself", ofTurn)
	}
	return err
}
