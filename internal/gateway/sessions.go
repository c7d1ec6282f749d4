package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/policy"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/sessions"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/textfile"
	"github.com/chela-agent/chela/internal/turn"
)

const maxMetadataBytes = 16 << 10

// SessionRef names a session by its key or bare name.
type SessionRef struct {
	Key string `json:"key"`
}

// HistoryQuery is the parameters of [SessionsHistory].
type HistoryQuery struct {
	SessionRef
	Before store.EntryID `json:"before,omitzero"`
	Limit  int           `json:"limit,omitzero"`
}

// History is a session with the end of its current conversation.
type History struct {
	store.Session
	Entries []store.Entry `json:"entries"`
}

// SearchQuery is the parameters of [SessionsSearch].
type SearchQuery struct {
	Query string `json:"query"`
	Key   string `json:"key,omitzero"`
	Limit int    `json:"limit,omitzero"`
}

// SessionPatch is the parameters of [SessionsPatch].
type SessionPatch struct {
	SessionRef
	Label *string `json:"label,omitzero"`
	// Metadata is laid over the session's. A null removes its key.
	Metadata map[string]codec.Raw `json:"metadata,omitempty"`
}

// ExportQuery is the parameters of [SessionsExport].
type ExportQuery struct {
	SessionRef
	Format string `json:"format,omitzero"`
}

// The session methods. A role whose reach is its own sessions sees only those.
var (
	SessionsList    = rpc.Method[store.SessionFilter, []store.Session]{Name: "sessions.list", AnyRole: true}
	SessionsHistory = rpc.Method[HistoryQuery, History]{Name: "sessions.history", AnyRole: true}
	SessionsSearch  = rpc.Method[SearchQuery, []sessions.Hit]{Name: "sessions.search", AnyRole: true}
	SessionsPatch   = rpc.Method[SessionPatch, store.Session]{Name: "sessions.patch", AnyRole: true}
	SessionsExport  = rpc.Method[ExportQuery, string]{Name: "sessions.export", AnyRole: true}
	SessionsReset   = rpc.Method[SessionRef, store.Session]{Name: "sessions.reset", AnyRole: true}
	SessionsDelete  = rpc.Method[SessionRef, store.Session]{Name: "sessions.delete", AnyRole: true}
)

type sessionMethods struct {
	*sessions.Keeper
	roles        policy.Roles
	defaultAgent string
}

// ServeSessions adds the session methods.
func ServeSessions(table rpc.Table, keeper *sessions.Keeper, roles policy.Roles, defaultAgent string) {
	m := sessionMethods{keeper, roles, defaultAgent}
	SessionsList.Serve(table, m.list)
	SessionsHistory.Serve(table, m.history)
	SessionsSearch.Serve(table, m.search)
	SessionsPatch.Serve(table, inTx(m.DB, m.patch))
	SessionsExport.Serve(table, m.export)
	SessionsReset.Serve(table, inTx(m.DB, m.reset))
	SessionsDelete.Serve(table, m.delete)
}

// find returns the session that a caller means, as a message of theirs would find it.
func (m sessionMethods) find(db store.Reader, caller rpc.Caller, name string) (store.Session, error) {
	req := newRequest(caller, "", turn.ParseSessionKey(name, m.defaultAgent), "")
	if err := m.roles.Admit(req); err != nil {
		return store.Session{}, err
	}
	session, err := db.Session(req.Session)
	if errors.Is(err, store.ErrNotFound) {
		err = turn.Notice(fmt.Sprintf("There is no session %s. See `chela sessions list`.", req.Session))
	}
	return session, err
}

// onlyUser returns the user to whose sessions a caller is confined, or "".
func (m sessionMethods) onlyUser(caller rpc.Caller) string {
	if m.roles[caller.Role].Sessions == policy.All {
		return ""
	}
	return caller.User()
}

func pageSize(asked, usual int) int { return min(cmp.Or(max(asked, 0), usual), 1000) }

func (m sessionMethods) list(_ context.Context, caller rpc.Caller, f store.SessionFilter) ([]store.Session, error) {
	f.User, f.Limit = cmp.Or(m.onlyUser(caller), f.User), pageSize(f.Limit, 50)
	return m.DB.Sessions(f)
}

func (m sessionMethods) history(_ context.Context, caller rpc.Caller, p HistoryQuery) (h History, err error) {
	if h.Session, err = m.find(m.DB.Reader, caller, p.Key); err != nil {
		return h, err
	}
	conversation, err := m.DB.CurrentConversation(h.Key)
	if errors.Is(err, store.ErrNotFound) {
		return h, nil
	} else if err == nil {
		h.Entries, err = m.DB.LastEntries(conversation.ID, cmp.Or(p.Before, math.MaxInt64), pageSize(p.Limit, 50))
	}
	return h, err
}

func (m sessionMethods) search(ctx context.Context, caller rpc.Caller, p SearchQuery) (_ []sessions.Hit, err error) {
	var within store.Session
	if p.Key != "" {
		if within, err = m.find(m.DB.Reader, caller, p.Key); err != nil {
			return nil, err
		}
	}
	return m.Search(ctx, p.Query, within.Key, m.onlyUser(caller), pageSize(p.Limit, 20))
}

func (m sessionMethods) patch(tx *store.Tx, caller rpc.Caller, p SessionPatch) (store.Session, error) {
	session, err := m.find(tx.Reader, caller, p.Key)
	if err != nil {
		return session, err
	}
	if p.Label != nil {
		session.Label = textfile.Excerpt(*p.Label, 200)
	}
	for key, value := range p.Metadata {
		if session.Metadata[key] = value; value.Kind() == 'n' {
			delete(session.Metadata, key)
		}
	}
	if data, err := codec.Marshal(session.Metadata); err != nil || len(data) > maxMetadataBytes {
		return session, turn.Notice(fmt.Sprintf("A session's metadata may take %d KiB. Store less.", maxMetadataBytes>>10))
	}
	return session, tx.Describe(session)
}

func (m sessionMethods) export(_ context.Context, caller rpc.Caller, p ExportQuery) (string, error) {
	session, err := m.find(m.DB.Reader, caller, p.Key)
	if err != nil {
		return "", err
	}
	return m.Export(session.Key, cmp.Or(p.Format, "markdown"))
}

func (m sessionMethods) reset(tx *store.Tx, caller rpc.Caller, p SessionRef) (store.Session, error) {
	session, err := m.find(tx.Reader, caller, p.Key)
	if err != nil {
		return session, err
	}
	return session, tx.Reset(session.Key)
}

func (m sessionMethods) delete(_ context.Context, caller rpc.Caller, p SessionRef) (store.Session, error) {
	if p.Key == "" { // which elsewhere means the main session
		return store.Session{}, turn.Notice("Name the session to delete with `key`.")
	}
	session, err := m.find(m.DB.Reader, caller, p.Key)
	if err != nil {
		return session, err
	}
	return session, m.Delete(session.Key, caller.User())
}
