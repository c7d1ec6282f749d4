package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the methods that list sessions.
type (
	// SessionQuery is the parameters of [SessionsList].
	SessionQuery struct {
		rpc.Paging
		Agent string `json:"agentId,omitzero"`
		User  string `json:"user,omitzero"`
		// Search is part of a key or a label, and Label a whole label.
		Search        string `json:"search,omitzero"`
		Label         string `json:"label,omitzero"`
		ActiveMinutes int    `json:"activeMinutes,omitzero"`
		Titles        bool   `json:"includeDerivedTitles,omitzero"`
		LastMessage   bool   `json:"includeLastMessage,omitzero"`
		// Chela has no sessions of these two kinds.
		Global  bool `json:"includeGlobal,omitzero"`
		Unknown bool `json:"includeUnknown,omitzero"`
	}
	// SessionList is the result of [SessionsList].
	SessionList struct {
		Time     int64         `json:"ts"`
		Path     string        `json:"path"`
		Count    int           `json:"count"`
		Defaults ModelFacts    `json:"defaults"`
		Sessions []SessionInfo `json:"sessions"`
	}
	// ModelFacts describe the model that answers. ContextTokens is absent if its server cannot say.
	ModelFacts struct {
		Provider      string `json:"modelProvider"`
		Model         string `json:"model"`
		ContextTokens int    `json:"contextTokens,omitzero"`
	}
	// SessionInfo describes a session. Its tokens are those of its last model call.
	SessionInfo struct {
		Key       turn.SessionKey      `json:"key"`
		Kind      string               `json:"kind"`
		ChatType  string               `json:"chatType"`
		Agent     string               `json:"agentId"`
		User      string               `json:"user"`
		Label     string               `json:"label,omitzero"`
		Metadata  map[string]codec.Raw `json:"metadata"`
		SessionID string               `json:"sessionId,omitzero"`
		Created   int64                `json:"createdAt"`
		Updated   int64                `json:"updatedAt"`
		AgeMs     int64                `json:"age"`
		ModelFacts
		Thinking     llm.Level `json:"thinkingLevel,omitzero"`
		InputTokens  int       `json:"inputTokens"`
		OutputTokens int       `json:"outputTokens"`
		TotalTokens  int       `json:"totalTokens"`
		Fresh        bool      `json:"totalTokensFresh"`
		Aborted      bool      `json:"abortedLastRun"`
		Title        string    `json:"derivedTitle,omitzero"`
		LastMessage  string    `json:"lastMessagePreview,omitzero"`
	}
	// SessionDescription is null for a session that does not exist.
	SessionDescription struct {
		Session *SessionInfo `json:"session"`
	}
	// ResolveQuery names a session in one of three ways.
	ResolveQuery struct {
		SessionRef
		SessionID string `json:"sessionId,omitzero"`
		Label     string `json:"label,omitzero"`
	}
	// Subscription is the result of [SessionsSubscribe].
	Subscription struct {
		Subscribed bool `json:"subscribed"`
	}
)

// The methods that list sessions.
var (
	SessionsList      = rpc.Method[SessionQuery, SessionList]{Name: "sessions.list", Scope: rpc.Read, AnyRole: true, Summary: "List sessions, last used first"}
	SessionsDescribe  = rpc.Method[SessionRef, SessionDescription]{Name: "sessions.describe", Scope: rpc.Read, AnyRole: true, Summary: "Describe one session"}
	SessionsResolve   = rpc.Method[ResolveQuery, SessionChange]{Name: "sessions.resolve", Scope: rpc.Read, AnyRole: true, Summary: "Find a session's key by its name, id or label"}
	SessionsSubscribe = rpc.Method[rpc.None, Subscription]{Name: "sessions.subscribe", Scope: rpc.Read, AnyRole: true, Ordered: true, Summary: "Get `sessions.changed` events on this socket"}
)

func (s *Server) serveList() {
	SessionsList.Serve(s.Methods, s.listSessions)
	SessionsResolve.Serve(s.Methods, s.resolveSession)
	SessionsDescribe.Serve(s.Methods, func(ctx context.Context, caller rpc.Caller, p SessionRef) (SessionDescription, error) {
		info, err := s.describeSession(ctx, caller, p)
		if isMissing(err) {
			err = nil
		}
		return SessionDescription{info}, err
	})
	SessionsSubscribe.Serve(s.Methods, func(_ context.Context, caller rpc.Caller, _ rpc.None) (Subscription, error) {
		if caller.Socket == nil {
			return Subscription{}, turn.Notice("Events need a WebSocket. Open one at /rpc.")
		}
		caller.Socket.WatchSessions()
		return Subscription{true}, nil
	})
}

func (s *Server) listSessions(ctx context.Context, caller rpc.Caller, q SessionQuery) (SessionList, error) {
	filter := store.SessionFilter{Agent: strings.ToLower(q.Agent), User: q.User, Search: q.Search}
	if own := s.onlyUser(caller); own != "" {
		filter.User = own
	}
	if q.Label != "" {
		filter.Search = q.Label
	}
	page, keyOf := rpc.Paging{Limit: rpc.PageSize(q.Limit, 50), Offset: max(q.Offset, 0)}, func(one store.Session) turn.SessionKey { return one.Key }
	all, err := pageSeen(s, caller, page, keyOf, func(p rpc.Paging) ([]store.Session, error) {
		filter.Limit, filter.Offset = p.Limit, p.Offset
		return s.db().Sessions(filter)
	})
	all = slices.DeleteFunc(all, func(one store.Session) bool {
		return q.Label != "" && one.Label != q.Label || q.ActiveMinutes > 0 && time.Since(one.Updated).Minutes() > float64(q.ActiveMinutes)
	})
	facts := s.modelFacts(ctx)
	usual, choiceErr := s.Models.OfSession(s.db().Reader, turn.NewSessionKey(s.parseKey("", q.Agent).Agent()))
	list := SessionList{Time: now(), Path: "chela.db", Count: len(all), Defaults: facts(usual.Model)}
	for _, one := range all {
		info, infoErr := s.sessionInfo(one, q, facts)
		list.Sessions, err = append(list.Sessions, info), errors.Join(err, infoErr)
	}
	return list, errors.Join(err, choiceErr)
}

// modelFacts returns a lookup that asks about each model once.
func (s *Server) modelFacts(ctx context.Context) func(ref string) ModelFacts {
	known := map[string]ModelFacts{}
	return func(ref string) ModelFacts {
		facts, ok := known[ref]
		if !ok {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			facts.Provider, facts.Model, _ = strings.Cut(ref, "/")
			facts.ContextTokens = s.Models.Describe(ctx, ref).Window
			known[ref] = facts
		}
		return facts
	}
}

func (s *Server) sessionInfo(one store.Session, q SessionQuery, facts func(string) ModelFacts) (SessionInfo, error) {
	choice, choiceErr := s.Models.OfSession(s.db().Reader, one.Key)
	conversation, last, err := s.tail(one.Key, 0, 4)
	info := SessionInfo{
		Key: one.Key, Kind: "direct", Agent: one.Agent, User: one.User, Label: one.Label, Metadata: one.Metadata, SessionID: conversation.UUID,
		Created: rpc.Millis(one.Created), Updated: rpc.Millis(one.Updated), AgeMs: time.Since(one.Updated).Milliseconds(),
		ModelFacts: facts(choice.Model), Thinking: choice.Think,
	}
	if parts := strings.Split(string(one.Key), ":"); len(parts) > 4 && parts[3] == "group" {
		info.Kind = "group"
	}
	info.ChatType = info.Kind
	for _, e := range last {
		m := e.Message
		info.Aborted = m.Stop == llm.StopAborted
		if m.Usage.Total() > 0 {
			info.InputTokens, info.OutputTokens, info.TotalTokens, info.Fresh = m.Usage.Input, m.Usage.Output, m.Usage.Prompt(), true
		}
		if q.LastMessage && m.Role != llm.Tool && m.Text != "" {
			info.LastMessage = textfile.Excerpt(transcript.Words(m), 240)
		}
	}
	if q.Titles && one.Title() != "" {
		info.Title = one.Title()
	} else if q.Titles && len(last) > 0 {
		first, firstErr := s.db().FirstEntry(conversation.ID)
		opening := shown(first.Message)
		if opening.Text == "" && len(opening.Files) > 0 {
			opening.Text = opening.Files[0].Name
		}
		info.Title, err = textfile.Excerpt(opening.Text, 60), errors.Join(err, firstErr)
	}
	return info, errors.Join(err, choiceErr)
}

func (s *Server) describeSession(ctx context.Context, caller rpc.Caller, ref SessionRef) (*SessionInfo, error) {
	session, err := s.findSession(s.db().Reader, caller, ref)
	if err != nil {
		return nil, err
	}
	info, err := s.sessionInfo(session, SessionQuery{Titles: true, LastMessage: true}, s.modelFacts(ctx))
	return &info, err
}

func (s *Server) resolveSession(ctx context.Context, caller rpc.Caller, p ResolveQuery) (SessionChange, error) {
	switch {
	case p.Label != "":
		list, err := s.listSessions(ctx, caller, SessionQuery{Agent: p.Agent, Label: p.Label})
		if err != nil {
			return SessionChange{}, err
		} else if list.Count != 1 {
			return SessionChange{}, turn.Notice(fmt.Sprintf("%d sessions have the label %q. Name one by its key.", list.Count, p.Label))
		}
		p.Key = string(list.Sessions[0].Key)
	case p.SessionID != "":
		conversation, err := s.db().ConversationByUUID(p.SessionID)
		if err != nil || !s.Sees(caller, conversation.Session) {
			return SessionChange{}, turn.Notice(fmt.Sprintf("No session has the id %q. See sessions.list.", p.SessionID))
		}
		p.Key = string(conversation.Session)
	}
	session, err := s.findSession(s.db().Reader, caller, p.SessionRef)
	return SessionChange{OK: true, Key: session.Key}, err
}

func now() int64 { return time.Now().UnixMilli() }
