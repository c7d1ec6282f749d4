package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the methods that read one session.
type (
	// SessionRef names a session by its key or bare name.
	SessionRef struct {
		Key   string `json:"key"`
		Agent string `json:"agentId,omitzero"`
	}
	// SearchQuery is the parameters of [SessionsSearch].
	SearchQuery struct {
		Query string `json:"query"`
		Key   string `json:"key,omitzero"`
		Limit int    `json:"limit,omitzero"`
	}
	// ExportQuery is the parameters of [SessionsExport].
	ExportQuery struct {
		SessionRef
		Format string `json:"format,omitzero"`
	}
	// PreviewQuery is the parameters of [SessionsPreview].
	PreviewQuery struct {
		Keys     []string `json:"keys"`
		Limit    int      `json:"limit,omitzero"`
		MaxChars int      `json:"maxChars,omitzero"`
	}
	// Previews is the result of [SessionsPreview].
	Previews struct {
		Time     int64     `json:"ts"`
		Previews []Preview `json:"previews"`
	}
	// A Preview has the status "ok", "empty" or "missing".
	Preview struct {
		Key    string        `json:"key"`
		Status string        `json:"status"`
		Items  []PreviewItem `json:"items"`
	}
	// A PreviewItem is the start of a message.
	PreviewItem struct {
		Role string `json:"role"`
		Text string `json:"text"`
	}
)

// The methods that read sessions. A role whose reach is its own sessions sees only those.
var (
	SessionsSearch        = rpc.Method[SearchQuery, []sessions.Hit]{Name: "sessions.search", Scope: rpc.Read, AnyRole: true, Summary: "Find text in conversations"}
	SessionsExport        = rpc.Method[ExportQuery, string]{Name: "sessions.export", Scope: rpc.Read, AnyRole: true, Summary: "Return all of a session as Markdown or JSONL"}
	SessionsConversations = rpc.Method[SessionRef, []sessions.Summary]{Name: "sessions.conversations", Scope: rpc.Read, AnyRole: true, Summary: "List a session's conversations, the newest first"}
	SessionsPreview       = rpc.Method[PreviewQuery, Previews]{Name: "sessions.preview", Scope: rpc.Read, AnyRole: true, Summary: "Read the last lines of up to 64 sessions"}
)

func (s *Server) serveSessions() {
	SessionsHistory.Serve(s.Methods, s.sessionHistory)
	SessionsSearch.Serve(s.Methods, s.searchSessions)
	SessionsExport.Serve(s.Methods, s.exportSession)
	SessionsPreview.Serve(s.Methods, s.previewSessions)
	SessionsConversations.Serve(s.Methods, s.listConversations)
	s.serveList()
	s.serveChanges()
}

// A noSession is the error for a key that names none.
type noSession struct{ turn.Notice }

func (s *Server) findSession(db store.Reader, caller rpc.Caller, ref SessionRef) (store.Session, error) {
	key, err := s.SessionKey(caller, ref.Key, ref.Agent)
	if err != nil {
		return store.Session{}, err
	}
	session, err := db.Session(key)
	if errors.Is(err, store.ErrNotFound) {
		err = noSession{turn.Notice(fmt.Sprintf("There is no session %s. See `chela sessions list`.", key))}
	}
	return session, err
}

func isMissing(err error) bool { return errors.As(err, new(noSession)) }

func (s *Server) listConversations(_ context.Context, caller rpc.Caller, p SessionRef) ([]sessions.Summary, error) {
	session, err := s.findSession(s.db().Reader, caller, p)
	if err != nil {
		return nil, err
	}
	return s.Sessions.Summaries(session.Key, math.MaxInt)
}

func (s *Server) searchSessions(ctx context.Context, caller rpc.Caller, p SearchQuery) (_ []sessions.Hit, err error) {
	var within store.Session
	if p.Key != "" {
		if within, err = s.findSession(s.db().Reader, caller, SessionRef{Key: p.Key}); err != nil {
			return nil, err
		}
	}
	keyOf := func(hit sessions.Hit) turn.SessionKey { return hit.Session }
	return pageSeen(s, caller, rpc.Paging{Limit: rpc.PageSize(p.Limit, 20)}, keyOf, func(page rpc.Paging) ([]sessions.Hit, error) {
		return s.Sessions.Search(ctx, p.Query, within.Key, s.onlyUser(caller), page.Limit)
	})
}

func (s *Server) exportSession(_ context.Context, caller rpc.Caller, p ExportQuery) (string, error) {
	session, err := s.findSession(s.db().Reader, caller, p.SessionRef)
	if err != nil {
		return "", err
	}
	return s.Sessions.Export(session.Key, cmp.Or(p.Format, "markdown"))
}

func (s *Server) previewSessions(ctx context.Context, caller rpc.Caller, p PreviewQuery) (Previews, error) {
	all := Previews{Time: now()}
	if len(p.Keys) > 64 {
		return all, turn.Notice("Ask for up to 64 sessions at a time.")
	}
	for _, key := range p.Keys {
		h, err := s.sessionHistory(ctx, caller, HistoryQuery{SessionRef: SessionRef{Key: key}, Limit: min(rpc.PageSize(p.Limit, 12), 50)})
		one := Preview{Key: key, Status: "empty"}
		if isMissing(err) {
			one.Status = "missing"
		} else if err != nil {
			return all, err
		}
		for _, e := range h.Entries {
			if text := transcript.Words(e.Message); text != "" {
				one.Status, one.Items = "ok", append(one.Items, PreviewItem{string(e.Message.Role), textfile.Excerpt(text, max(rpc.PageSize(p.MaxChars, 240), 20))})
			}
		}
		all.Previews = append(all.Previews, one)
	}
	return all, nil
}
