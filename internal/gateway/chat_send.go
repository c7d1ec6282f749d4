package gateway

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of OpenClaw's ways to send a message.
type (
	// ChatRef names a session by its key or bare name.
	ChatRef struct {
		Key   string `json:"sessionKey"`
		Agent string `json:"agentId,omitzero"`
	}
	// Outgoing is what [ChatSend] and [Agent] share.
	Outgoing struct {
		ChatRef
		// SessionID names a session by one of its conversations, if the key is empty.
		SessionID string `json:"sessionId,omitzero"`
		Message   string `json:"message"`
		// IdempotencyKey is also the run's id in events.
		IdempotencyKey string       `json:"idempotencyKey,omitzero"`
		Thinking       string       `json:"thinking,omitzero"`
		Attachments    []Attachment `json:"attachments,omitempty"`
		// Deliver sends the reply to a chat as well.
		Deliver bool `json:"deliver,omitzero"`
	}
	// An Attachment is an image or another file, in base64 or as a data URL.
	Attachment struct {
		Type     string `json:"type,omitzero"`
		MIME     string `json:"mimeType,omitzero"`
		FileName string `json:"fileName,omitzero"`
		Content  string `json:"content"`
	}
	// SendParams are the parameters of [ChatSend].
	SendParams struct {
		Outgoing
		TimeoutMs int `json:"timeoutMs,omitzero"`
	}
	// AgentParams are the parameters of [Agent].
	AgentParams struct {
		Outgoing
		Provider       string `json:"provider,omitzero"`
		Model          string `json:"model,omitzero"`
		Instructions   string `json:"extraSystemPrompt,omitzero"`
		TimeoutSeconds int    `json:"timeout,omitzero"`
		Channel        string `json:"channel,omitzero"`
		To             string `json:"to,omitzero"`
	}
	// RunState says where a run stands.
	RunState struct {
		Run      string `json:"runId"`
		Status   string `json:"status"`
		Accepted int64  `json:"acceptedAt,omitzero"`
	}
	// AgentResult is the last answer of [Agent].
	AgentResult struct {
		Run     string `json:"runId"`
		Status  string `json:"status"`
		Summary string `json:"summary"`
		Result  struct {
			Payloads []Payload `json:"payloads"`
			Meta     RunMeta   `json:"meta"`
		} `json:"result"`
	}
	// A Payload is a reply.
	Payload struct {
		Text     string  `json:"text"`
		MediaURL *string `json:"mediaUrl"`
	}
	// RunMeta is what a run took.
	RunMeta struct {
		DurationMs int64 `json:"durationMs"`
		Aborted    bool  `json:"aborted"`
		Agent      struct {
			SessionID string `json:"sessionId"`
			Provider  string `json:"provider"`
			Model     string `json:"model"`
			Usage     struct {
				llm.Usage
				Total int `json:"total"`
			} `json:"usage"`
		} `json:"agentMeta"`
	}
)

// OpenClaw's ways to send a message.
var (
	ChatSend = rpc.Method[SendParams, RunState]{
		Name: "chat.send", Scope: rpc.Write, AnyRole: true, Ordered: true, Summary: "Send a message; the reply comes as `chat` events",
	}
	Agent = rpc.Method[AgentParams, AgentResult]{
		Name: "agent", Scope: rpc.Write, AnyRole: true, Ordered: true, Summary: "Send a message and wait; in OpenClaw's frames an `accepted` answer comes first",
	}
)

func (s *Server) chatSend(ctx context.Context, caller rpc.Caller, p SendParams) (RunState, error) {
	req, err := s.outgoing(caller, p.Outgoing, "", "")
	if err != nil {
		return RunState{}, err
	}
	req.Awaited = false // The reply comes as events.
	req.TimeoutSeconds = (max(p.TimeoutMs, 0) + 999) / 1000
	state := RunState{Run: runName(req), Status: "in_flight"}
	switch earlier, err := s.db().Result(req.Run()); {
	case errors.Is(err, store.ErrNotFound):
		state.Status = "started"
		return state, s.submit(ctx, caller, req, nil)
	case earlier.Status.Final():
		state.Status = string(earlier.Status)
		fallthrough
	default:
		return state, err
	}
}

func (s *Server) agent(ctx context.Context, caller rpc.Caller, p AgentParams) (out AgentResult, err error) {
	req, err := s.outgoing(caller, p.Outgoing, p.Channel, p.To)
	if err != nil {
		return out, err
	}
	req.Model, req.Instructions, req.TimeoutSeconds = p.Model, p.Instructions, max(p.TimeoutSeconds, 0)
	if p.Provider != "" {
		req.Model = p.Provider + "/" + p.Model
	}
	out.Run, out.Status, out.Summary = runName(req), "ok", "completed"
	result, err := s.follow(ctx, req.Run(), -1, func() error { return s.submit(ctx, caller, req, RunState{out.Run, "accepted", req.Time.UnixMilli()}) }, nil)
	if err != nil {
		return out, err
	} else if result.Status == turn.Failed {
		return out, errors.New(result.Text)
	}
	if text := turn.Spoken(result.Text); text != "" {
		out.Result.Payloads = []Payload{{Text: text}}
	}
	meta := &out.Result.Meta
	meta.DurationMs, meta.Aborted = time.Since(req.Time).Milliseconds(), result.Status == turn.Stopped
	if meta.Aborted {
		out.Summary = "aborted"
	}
	meta.Agent.Usage.Usage, meta.Agent.Usage.Total = result.Usage, result.Usage.Total()
	conversation, entries, err := s.tail(result.Session, 0, 8)
	for _, e := range entries {
		if author := e.Message.Author; e.Run == result.Run && author.Model != "" {
			meta.Agent.Provider, meta.Agent.Model = author.Provider, author.Model
		}
	}
	meta.Agent.SessionID = conversation.UUID
	return out, err
}

func runName(req *turn.Request) string { return cmp.Or(req.Alias, string(req.Run())) }

func (s *Server) outgoing(caller rpc.Caller, p Outgoing, channel, to string) (*turn.Request, error) {
	if len(p.IdempotencyKey) > 256 {
		return nil, turn.Notice("The idempotencyKey is longer than 256 bytes. Use a UUID.")
	}
	if p.Key == "" && p.SessionID != "" {
		conversation, err := s.db().ConversationByUUID(p.SessionID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		p.Key = cmp.Or(string(conversation.Session), p.SessionID)
	}
	req := newRequest(caller, p.IdempotencyKey, s.parseKey(p.Key, p.Agent), p.Message)
	req.Alias = p.IdempotencyKey
	choices := RunParams{Think: p.Thinking}
	for _, a := range p.Attachments {
		if !strings.HasPrefix(a.Content, "data:") {
			a.Content = "data:" + a.MIME + ";base64," + a.Content
		}
		if strings.HasPrefix(a.Content, "data:image/") || strings.HasPrefix(a.Content, "data:;") && a.FileName == "" {
			choices.Images = append(choices.Images, a.Content)
		} else {
			choices.Files = append(choices.Files, SentFile{Name: a.FileName, Content: a.Content})
		}
	}
	if err := choices.choices(req); err != nil {
		return nil, turn.Notice(err.Error())
	}
	if p.Deliver {
		return req, s.deliverTo(req, channel, to)
	}
	return req, nil
}

func (s *Server) deliverTo(req *turn.Request, channel, to string) error {
	if req.Role != turn.Owner {
		return &rpc.Error{Code: rpc.Forbidden, Message: "Only the owner's token may deliver to a chat."}
	}
	place, err := s.Intake.Place(s.db().Reader, req.Agent(), channel, to)
	if err != nil {
		return err
	} else if place.Address.Chat == "" {
		return turn.Notice("The owner has no chat there to deliver to. Name one with `channel` and `to`.")
	}
	// What others will read is written as in a group, without the owner's private files.
	req.Address, req.Group = place.Address, place.Group || place.Role != turn.Owner
	if !req.Group {
		req.Sender = place.Sender
	}
	return nil
}
