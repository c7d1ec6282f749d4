package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the chat methods.
type (
	// ChatQuery is the parameters of [ChatHistory]. Before is a message's id.
	ChatQuery struct {
		ChatRef
		Limit  int           `json:"limit,omitzero"`
		Before store.EntryID `json:"before,omitzero"`
	}
	// ChatLog is the end of a session's current conversation.
	ChatLog struct {
		Key       turn.SessionKey `json:"sessionKey"`
		SessionID string          `json:"sessionId,omitzero"`
		Messages  []ChatMessage   `json:"messages"`
		Thinking  llm.Level       `json:"thinkingLevel"`
		// Open lists the runs that have not ended, oldest first.
		Open []string `json:"openRunIds"`
	}
	// A ChatMessage is a message in OpenClaw's form.
	ChatMessage struct {
		transcript.Message
		ID   store.EntryID `json:"entryId,omitzero"`
		Mark struct {
			Kind string `json:"kind"`
		} `json:"__openclaw,omitzero"`
	}
	// AbortParams name one run of a session, or all of them.
	AbortParams struct {
		ChatRef
		Run string `json:"runId,omitzero"`
		// KeepBackground leaves subagents and background commands running.
		KeepBackground bool `json:"preserveSideRuns,omitzero"`
		// KeepQueued leaves the messages that have not begun.
		KeepQueued bool `json:"keepQueued,omitzero"`
	}
	// AbortResult lists the runs that were told to stop.
	AbortResult struct {
		OK      bool     `json:"ok"`
		Aborted bool     `json:"aborted"`
		Runs    []string `json:"runIds"`
	}
	// InjectParams are the parameters of [ChatInject].
	InjectParams struct {
		ChatRef
		Message string `json:"message"`
		Label   string `json:"label,omitzero"`
	}
	// InjectResult is the result of [ChatInject].
	InjectResult struct {
		OK bool       `json:"ok"`
		ID turn.RunID `json:"messageId"`
	}
)

// The chat methods.
var (
	ChatHistory = rpc.Method[ChatQuery, ChatLog]{Name: "chat.history", Scope: rpc.Read, AnyRole: true, Summary: "Read the end of a conversation in OpenClaw's form"}
	ChatAbort   = rpc.Method[AbortParams, AbortResult]{Name: "chat.abort", Scope: rpc.Write, AnyRole: true, Ordered: true, Summary: "Stop one run of a session, or all"}
	ChatInject  = rpc.Method[InjectParams, InjectResult]{Name: "chat.inject", Ordered: true, Summary: "Add an assistant's message to a conversation, without a model"}
)

func (s *Server) serveChat() {
	Agent.Serve(s.Methods, s.agent)
	ChatSend.Serve(s.Methods, s.chatSend)
	ChatHistory.Serve(s.Methods, s.chatHistory)
	ChatAbort.Serve(s.Methods, feature.InTx(s.db(), s.abort))
	ChatInject.Serve(s.Methods, feature.InTx(s.db(), s.inject))
}

// tail returns the end of a session's current conversation, which is zero if it has none.
func (s *Server) tail(key turn.SessionKey, before store.EntryID, limit int) (store.Conversation, []store.Entry, error) {
	conversation, err := s.conversationOf(key, "")
	if err != nil || conversation.ID == 0 {
		return conversation, nil, err
	}
	entries, err := s.db().LastEntries(conversation.ID, cmp.Or(before, math.MaxInt64), limit)
	return conversation, entries, err
}

func (s *Server) chatHistory(_ context.Context, caller rpc.Caller, p ChatQuery) (log ChatLog, err error) {
	if p.Key == "" {
		return log, turn.Notice(`Name the session with sessionKey, such as "main".`)
	}
	if log.Key, err = s.SessionKey(caller, p.Key, p.Agent); err != nil {
		return log, err
	}
	conversation, entries, err := s.tail(log.Key, p.Before, rpc.PageSize(p.Limit, 200))
	choice, choiceErr := s.Models.OfSession(s.db().Reader, log.Key)
	open, openErr := s.db().OpenWork(log.Key)
	log.SessionID, log.Thinking, log.Open = conversation.UUID, cmp.Or(choice.Think, llm.ThinkOff), runNames(open)
	err = errors.Join(err, choiceErr, openErr)
	if err != nil || len(entries) == 0 {
		return log, err
	}
	checkpoints, err := s.db().Checkpoints(conversation.ID, entries[0].ID)
	for _, e := range entries {
		e.Message.Text = transcript.Words(e.Message)
		log.Messages = append(log.Messages, ChatMessage{Message: transcript.Convert(e), ID: e.ID})
		if i := slices.IndexFunc(checkpoints, func(c store.Checkpoint) bool { return c.Through == e.ID && c.Compacted > 0 }); i >= 0 {
			mark := ChatMessage{Message: *transcript.Said("system", "Compaction", checkpoints[i].Time)}
			mark.Mark.Kind = "compaction"
			log.Messages = append(log.Messages, mark)
		}
	}
	return log, err
}

func runNames(open []store.Work) (names []string) {
	for _, w := range open {
		if !turn.Is[turn.Note](&w.Request) {
			names = append(names, runName(&w.Request))
		}
	}
	return names
}

func (s *Server) abort(tx *store.Tx, caller rpc.Caller, p AbortParams) (AbortResult, error) {
	key, err := s.SessionKey(caller, p.Key, p.Agent)
	if err != nil {
		return AbortResult{}, err
	}
	var only turn.RunID
	if p.Run != "" {
		open, err := tx.OpenWork(key)
		i := slices.IndexFunc(open, func(w store.Work) bool { return w.Request.Alias == p.Run || string(w.Claim.Run) == p.Run })
		if i < 0 {
			return AbortResult{OK: true}, err
		}
		only = open[i].Claim.Run
	} else if !p.KeepBackground {
		err = tx.StopBackground(key)
	}
	if p.KeepQueued && only == "" {
		open, openErr := tx.OpenWork(key)
		if len(open) == 0 {
			return AbortResult{OK: true}, errors.Join(err, openErr)
		}
		only = open[0].Claim.Run
	}
	stopped, stopErr := tx.StopRuns(key, caller.User(), only)
	return AbortResult{true, len(stopped) > 0, runNames(stopped)}, errors.Join(err, stopErr)
}

func (s *Server) inject(tx *store.Tx, caller rpc.Caller, p InjectParams) (InjectResult, error) {
	to := newRequest(caller, "", s.parseKey(p.Key, p.Agent), "")
	if err := s.Intake.CheckAgent(to.Agent()); err != nil {
		return InjectResult{}, err
	} else if strings.TrimSpace(p.Message) == "" || len(p.Message) > turn.MaxTextBytes {
		return InjectResult{}, turn.Notice("Give a message of up to 4 MiB.")
	}
	id, redact := turn.RunID(strings.ToLower(rand.Text())), s.Intake.Secrets.Redact
	why := strings.TrimSpace("The owner added the next message. " + textfile.Excerpt(redact(p.Label), 100))
	return InjectResult{true, id}, outbox.Tell(tx, outbox.Telling{Run: id, To: to.Authority, Why: why, Text: redact(p.Message)})
}
