package gateway

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and result of [SessionsHistory].
type (
	// HistoryQuery asks for the entries before one, or after one, or else for the last.
	HistoryQuery struct {
		SessionRef
		// Conversation is the id of an earlier one. Empty means the current one.
		Conversation string        `json:"conversationId,omitzero"`
		Before       store.EntryID `json:"before,omitzero"`
		After        store.EntryID `json:"after,omitzero"`
		Limit        int           `json:"limit,omitzero"`
	}
	// History is a session with a part of one conversation.
	History struct {
		store.Session
		Conversation string         `json:"conversationId,omitzero"`
		Entries      []HistoryEntry `json:"entries"`
		// Open has the session's messages that have yet to be answered, oldest first.
		Open []OpenMessage `json:"open"`
		// Choices are the conversation's latest questions with buttons that were put to the caller.
		Choices []OpenChoice `json:"choices"`
	}
	// A HistoryEntry is an entry as it is stored, and as a person should see it.
	HistoryEntry struct {
		store.Entry
		Shown Shown `json:"shown,omitzero"`
	}
	// Shown is a message without what was only for the model.
	Shown struct {
		Speaker string        `json:"speaker,omitzero"`
		Text    string        `json:"text,omitzero"`
		Files   []media.Noted `json:"files,omitempty"`
	}
	// An OpenMessage waits for its turn, or is in it.
	OpenMessage struct {
		Run    turn.RunID  `json:"runId"`
		Status turn.Status `json:"status"`
		Steers bool        `json:"steers,omitzero"`
		Shown
	}
	// An OpenChoice is answered by sending the command of one of its buttons, unless it has an answer.
	OpenChoice struct {
		Run     turn.RunID    `json:"runId"`
		Text    string        `json:"text"`
		Buttons []chat.Button `json:"buttons"`
		Answer  string        `json:"answer,omitzero"`
	}
)

// Stored returns the entries as the store has them.
func (h History) Stored() (entries []store.Entry) {
	for _, e := range h.Entries {
		entries = append(entries, e.Entry)
	}
	return entries
}

// SessionsHistory reads a conversation. A role whose reach is its own sessions sees only those.
var SessionsHistory = rpc.Method[HistoryQuery, History]{Name: "sessions.history", Scope: rpc.Read, AnyRole: true, Summary: "Read a part of a conversation, and the messages that wait"}

// shownChoices is how many of a conversation's questions are returned.
const shownChoices = 20

func (s *Server) sessionHistory(_ context.Context, caller rpc.Caller, p HistoryQuery) (h History, err error) {
	db := s.db().Reader
	if h.Session, err = s.findSession(db, caller, p.SessionRef); err != nil {
		return h, err
	}
	// What is open is read first, so that a message which leaves it meanwhile is among the entries.
	open, err := db.OpenWork(h.Key)
	if err != nil {
		return h, err
	}
	for _, w := range open {
		if !turn.Is[turn.Note](&w.Request) {
			h.Open = append(h.Open, openMessage(w))
		}
	}
	conversation, err := s.conversationOf(h.Key, p.Conversation)
	if err != nil || conversation.ID == 0 {
		return h, err
	}
	reader := caller.Authority(h.Key)
	if err := s.Intake.Confine(db, &reader); err != nil {
		return h, err
	}
	entries, err := s.page(conversation.ID, p)
	for _, e := range entries {
		entry := HistoryEntry{e, shown(e.Message)}
		if reader.InGroup() || h.Key.IsGroup() {
			// In the caller's own folder, the same path would be another file.
			for i := range entry.Shown.Files {
				entry.Shown.Files[i].Path = ""
			}
		}
		h.Entries = append(h.Entries, entry)
	}
	choices, choicesErr := db.ChoicesIn(conversation.ID, caller.User(), shownChoices)
	for _, c := range slices.Backward(choices) {
		if c.To.Channel == turn.APIChannel {
			h.Choices = append(h.Choices, OpenChoice{c.Run, c.Text, choice.Buttons(c), c.Answer})
		}
	}
	h.Conversation = conversation.UUID
	return h, errors.Join(err, choicesErr)
}

// conversationOf returns one of a session's by its id, or else the current one, which is zero if it has none.
func (s *Server) conversationOf(key turn.SessionKey, id string) (store.Conversation, error) {
	if id == "" {
		current, err := s.db().CurrentConversation(key)
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return current, err
	}
	named, err := s.db().ConversationByUUID(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && named.Session != key {
		return store.Conversation{}, turn.Notice("This chat has no such conversation. It may have been deleted.")
	}
	return named, err
}

func (s *Server) page(id turn.ConversationID, p HistoryQuery) ([]store.Entry, error) {
	limit := rpc.PageSize(p.Limit, 50)
	if p.After != 0 {
		return s.db().EntriesAfter(id, p.After, limit)
	}
	return s.db().LastEntries(id, cmp.Or(p.Before, math.MaxInt64), limit)
}

func shown(m llm.Message) (s Shown) {
	switch m.Role {
	case llm.User:
		s.Speaker = transcript.Speaker(m)
		s.Text, s.Files = media.CutNotes(transcript.Words(m))
	case llm.Assistant:
		text, _ := turn.CutQuoteTag(m.Text)
		if m.Stop == llm.StopAborted {
			text = strings.TrimSuffix(text, turn.StoppedNote)
		}
		s.Text, s.Files = media.CutSent(strings.TrimSpace(text), m.Files)
	default:
	}
	return s
}

func openMessage(w store.Work) OpenMessage {
	req := &w.Request
	m := OpenMessage{Run: w.Claim.Run, Status: w.Status, Steers: req.Queued == turn.Steer}
	if req.Origin != turn.FromUser || req.Work != nil {
		return m
	}
	m.Speaker = req.Sender.Name
	m.Text, m.Files = media.CutNotes(req.Text)
	for _, file := range req.Attachments {
		m.Files = append(m.Files, media.Noted{Name: cmp.Or(file.Name, "file")})
	}
	for range req.Images {
		m.Files = append(m.Files, media.Noted{Name: "picture"})
	}
	return m
}
