package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/sessions"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const maxMetadataBytes = 16 << 10

// A Setting is text that a patch sets, clears with null, or leaves alone.
type Setting struct {
	Text  string
	Given bool
}

// MarshalJSON writes the text.
func (s Setting) MarshalJSON() ([]byte, error) { return codec.Marshal(s.Text) }

// UnmarshalJSON reads text or null.
func (s *Setting) UnmarshalJSON(data []byte) error {
	s.Given = true
	return codec.Unmarshal(data, &s.Text)
}

// The parameters and results of the methods that change sessions.
type (
	// SessionPatch is the parameters of [SessionsPatch].
	SessionPatch struct {
		SessionRef
		Label    Setting `json:"label,omitzero"`
		Model    Setting `json:"model,omitzero"`
		Thinking Setting `json:"thinkingLevel,omitzero"`
		// Metadata is laid over the session's. A null removes its key.
		Metadata map[string]codec.Raw `json:"metadata,omitempty"`
	}
	// NewSession is the parameters of [SessionsCreate]. A new session takes nothing
	// from the one that OpenClaw's clients name as its parent.
	NewSession struct {
		SessionPatch
		Parent   string `json:"parentSessionKey,omitzero"`
		Succeeds bool   `json:"succeedsParent,omitzero"`
		Hooks    bool   `json:"emitCommandHooks,omitzero"`
	}
	// SessionReset is the parameters of [SessionsReset]. Every reason has the same effect.
	SessionReset struct {
		SessionRef
		Reason string `json:"reason,omitzero"`
	}
	// SessionResume is the parameters of [SessionsResume].
	SessionResume struct {
		SessionRef
		// Conversation is an id, or the start of it.
		Conversation string `json:"conversationId"`
	}
	// SessionDelete is the parameters of [SessionsDelete].
	SessionDelete struct {
		SessionRef
		// Conversation is the id, or the start of it, of the only conversation to delete.
		Conversation string `json:"conversationId,omitzero"`
		Transcript   *bool  `json:"deleteTranscript,omitzero"`
	}
	// SessionChange is what became of a session.
	SessionChange struct {
		OK       bool            `json:"ok"`
		Key      turn.SessionKey `json:"key"`
		Entry    *SessionInfo    `json:"entry,omitzero"`
		Resolved ModelFacts      `json:"resolved,omitzero"`
	}
	// SessionDeleted is the result of [SessionsDelete].
	SessionDeleted struct {
		OK      bool            `json:"ok"`
		Key     turn.SessionKey `json:"key"`
		Deleted bool            `json:"deleted"`
		// Report says what went, and what may still hold the text.
		Report string `json:"report"`
	}
	// SessionCompacted is the result of [SessionsCompact].
	SessionCompacted struct {
		OK        bool            `json:"ok"`
		Key       turn.SessionKey `json:"key"`
		Compacted bool            `json:"compacted"`
		Reason    string          `json:"reason"`
	}
)

// The methods that change sessions.
var (
	SessionsPatch   = rpc.Method[SessionPatch, SessionChange]{Name: "sessions.patch", AnyRole: true, Ordered: true, Summary: "Set a session's label, model or metadata, creating it if need be; null clears"}
	SessionsCreate  = rpc.Method[NewSession, SessionChange]{Name: "sessions.create", Scope: rpc.Write, AnyRole: true, Ordered: true, Summary: "Start an empty session, under a random key if none is given"}
	SessionsReset   = rpc.Method[SessionReset, SessionChange]{Name: "sessions.reset", AnyRole: true, Ordered: true, Summary: "Start a new conversation and keep the old one"}
	SessionsResume  = rpc.Method[SessionResume, SessionChange]{Name: "sessions.resume", Ordered: true, Summary: "Go on with an earlier conversation of a session, and keep the present one"}
	SessionsDelete  = rpc.Method[SessionDelete, SessionDeleted]{Name: "sessions.delete", AnyRole: true, Summary: "Delete a session, or one of its conversations, with every copy of the text"}
	SessionsCompact = rpc.Method[SessionRef, SessionCompacted]{Name: "sessions.compact", AnyRole: true, Summary: "Summarize older history, as /compact does"}
)

func (s *Server) serveChanges() {
	SessionsPatch.Serve(s.Methods, func(ctx context.Context, caller rpc.Caller, p SessionPatch) (SessionChange, error) {
		return s.changeSession(ctx, caller, p.SessionRef, func(tx *store.Tx) error { return s.patchSession(tx, caller, p) })
	})
	SessionsCreate.Serve(s.Methods, func(ctx context.Context, caller rpc.Caller, p NewSession) (SessionChange, error) {
		p.Key = cmp.Or(p.Key, "chat-"+rand.Text()[:10])
		return s.changeSession(ctx, caller, p.SessionRef, func(tx *store.Tx) error {
			if _, err := s.findSession(tx.Reader, caller, p.SessionRef); !isMissing(err) {
				return cmp.Or[error](err, turn.Notice("That session exists. Choose another key, or leave it out."))
			}
			return s.patchSession(tx, caller, p.SessionPatch)
		})
	})
	SessionsReset.Serve(s.Methods, func(ctx context.Context, caller rpc.Caller, p SessionReset) (SessionChange, error) {
		return s.changeSession(ctx, caller, p.SessionRef, func(tx *store.Tx) error {
			session, err := s.findSession(tx.Reader, caller, p.SessionRef)
			if err != nil {
				return err
			}
			return tx.Reset(session.Key)
		})
	})
	SessionsResume.Serve(s.Methods, s.resumeSession)
	SessionsDelete.Serve(s.Methods, s.deleteSession)
	SessionsCompact.Serve(s.Methods, s.compactSession)
}

func (s *Server) changeSession(ctx context.Context, caller rpc.Caller, ref SessionRef, f func(*store.Tx) error) (SessionChange, error) {
	if err := s.db().Update(f); err != nil {
		return SessionChange{}, err
	}
	info, err := s.describeSession(ctx, caller, ref)
	if err != nil {
		return SessionChange{}, err
	}
	return SessionChange{true, info.Key, info, info.ModelFacts}, nil
}

func (s *Server) patchSession(tx *store.Tx, caller rpc.Caller, p SessionPatch) error {
	key, err := s.SessionKey(caller, p.Key, p.Agent)
	if err != nil {
		return err
	}
	session, err := tx.Session(key)
	if errors.Is(err, store.ErrNotFound) {
		session, err = s.createSession(tx, caller, key)
	}
	if err == nil && (p.Model.Given || p.Thinking.Given) {
		err = s.chooseModel(tx, caller, key, p)
	}
	if err != nil {
		return err
	}
	if p.Label.Given {
		session.Label = textfile.Excerpt(p.Label.Text, 200)
	}
	for key, value := range p.Metadata {
		session.Metadata[key] = value
		if value.Kind() == 'n' {
			delete(session.Metadata, key)
		}
	}
	if data, err := codec.Marshal(session.Metadata); err != nil || len(data) > maxMetadataBytes {
		return turn.Notice(fmt.Sprintf("A session's metadata may take %d KiB. Store less.", maxMetadataBytes>>10))
	}
	return tx.Describe(session)
}

func (s *Server) createSession(tx *store.Tx, caller rpc.Caller, key turn.SessionKey) (store.Session, error) {
	err := s.Intake.CheckAgent(key.Agent())
	if len(key) > 512 {
		err = turn.Notice("The session's name is longer than 512 bytes. Choose a shorter one.")
	}
	if err == nil {
		_, err = tx.OpenConversation(key, cmp.Or(s.Intake.NamedHolder(tx.Reader, key), caller.User()))
	}
	if err != nil {
		return store.Session{}, err
	}
	return tx.Session(key)
}

func (s *Server) chooseModel(tx *store.Tx, caller rpc.Caller, key turn.SessionKey, p SessionPatch) error {
	choice, err := tx.ModelChoice(key)
	if err == nil && p.Model.Given {
		choice.Model = ""
		if p.Model.Text != "" {
			choice.Model, err = s.Models.Pick(p.Model.Text, caller.Role)
		}
	}
	if err != nil {
		return err
	}
	if p.Thinking.Given {
		if choice.Think, err = llm.ParseLevel(p.Thinking.Text); err != nil {
			return turn.Notice(err.Error())
		}
	}
	return tx.ChooseModel(key, caller.User(), choice)
}

func (s *Server) resumeSession(ctx context.Context, caller rpc.Caller, p SessionResume) (SessionChange, error) {
	session, err := s.findSession(s.db().Reader, caller, p.SessionRef)
	if err != nil {
		return SessionChange{}, err
	}
	id, err := s.Sessions.Find(session.Key, p.Conversation)
	if err != nil {
		return SessionChange{}, err
	}
	return s.changeSession(ctx, caller, p.SessionRef, func(tx *store.Tx) error { return tx.ReturnTo(session.Key, id) })
}

func (s *Server) deleteSession(_ context.Context, caller rpc.Caller, p SessionDelete) (SessionDeleted, error) {
	if p.Key == "" {
		// Elsewhere an empty key means the main session, which must not be deleted by accident.
		return SessionDeleted{}, turn.Notice("Name the session to delete with `key`.")
	} else if p.Transcript != nil && !*p.Transcript {
		return SessionDeleted{}, turn.Notice("A session is deleted with its transcript. To keep that, use sessions.reset.")
	}
	session, err := s.findSession(s.db().Reader, caller, p.SessionRef)
	if err != nil {
		return SessionDeleted{}, err
	}
	order := sessions.Order{Session: session.Key, Who: caller.User()}
	if p.Conversation != "" {
		if order.Conversation, err = s.Sessions.Find(session.Key, p.Conversation); err != nil {
			return SessionDeleted{}, err
		}
	}
	report, err := s.Sessions.Delete(order)
	return SessionDeleted{true, session.Key, true, report}, err
}

func (s *Server) compactSession(ctx context.Context, caller rpc.Caller, p SessionRef) (SessionCompacted, error) {
	session, err := s.findSession(s.db().Reader, caller, p)
	if err != nil {
		return SessionCompacted{}, err
	}
	result, err := s.run(ctx, caller, newRequest(caller, "", session.Key, "/compact"), Style{})
	if err != nil {
		return SessionCompacted{}, err
	}
	conversation, _, err := s.tail(session.Key, 0, 1)
	checkpoint, checkpointErr := s.db().Checkpoint(conversation.ID)
	return SessionCompacted{result.Status == turn.Done, session.Key, checkpoint.Run == result.Run, result.Text}, errors.Join(err, checkpointErr)
}
