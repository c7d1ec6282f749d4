package socket

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// Each event repeats the whole text, so pieces are gathered for this long.
	textInterval = 100 * time.Millisecond
	// Past longText, they are also gathered until the text has grown by one part in
	// textGrowth. All events together are then a fixed multiple of the text.
	longText, textGrowth = 16 << 10, 16
	maxArgsBytes         = 16 << 10
)

type (
	runRef struct {
		Run     string          `json:"runId"`
		Session turn.SessionKey `json:"sessionKey"`
		Seq     int             `json:"seq"`
	}
	chatEvent struct {
		runRef
		State      string              `json:"state"`
		Message    *transcript.Message `json:"message,omitzero"`
		Delta      string              `json:"deltaText,omitzero"`
		Replace    bool                `json:"replace,omitzero"`
		Error      string              `json:"errorMessage,omitzero"`
		StopReason string              `json:"stopReason,omitzero"`
		// Approval is the id of the approval whose question the message holds.
		Approval string `json:"approvalId,omitzero"`
	}
	agentEvent struct {
		runRef
		Time   int64     `json:"ts"`
		Stream string    `json:"stream"`
		Data   agentData `json:"data"`
	}
	agentData struct {
		Phase     string    `json:"phase,omitzero"`
		StartedAt int64     `json:"startedAt,omitzero"`
		EndedAt   int64     `json:"endedAt,omitzero"`
		Aborted   bool      `json:"aborted,omitzero"`
		Error     string    `json:"error,omitzero"`
		Text      string    `json:"text,omitzero"`
		Delta     string    `json:"delta,omitzero"`
		Tool      string    `json:"name,omitzero"`
		Call      string    `json:"toolCallId,omitzero"`
		Args      codec.Raw `json:"args,omitzero"`
		Result    string    `json:"result,omitzero"`
		IsError   *bool     `json:"isError,omitzero"`
	}
)

// A run is what clients have been told of an open turn. The hub's lock guards it.
type run struct {
	hub     *Hub
	id      string
	session turn.SessionKey
	// silent keeps background work out of the chat, where only what it tells appears.
	silent bool
	seq    int
	// text is the model's current message, of which sent bytes have gone out.
	text strings.Builder
	sent int
	// shown says that clients hold some text, which a new message replaces.
	shown   bool
	flushed time.Time
	timer   *time.Timer
}

func (h *Hub) newRun(req *turn.Request) *run {
	return &run{hub: h, id: cmp.Or(req.Alias, string(req.Run())), session: req.Session, silent: req.Silent}
}

// Observe is called as a turn starts or resumes, and returns the receiver of its events.
func (h *Hub) Observe(req *turn.Request) func(turn.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := req.Run()
	r := h.runs[id]
	if r == nil {
		r = h.newRun(req)
		h.runs[id] = r
		r.agent("lifecycle", agentData{Phase: "start", StartedAt: time.Now().UnixMilli()})
	}
	r.newMessage()
	return func(e turn.Event) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.runs[id] == r {
			r.observe(e)
		}
	}
}

func (r *run) observe(e turn.Event) {
	switch e.Kind {
	case turn.EventText:
		r.text.WriteString(e.Text)
		r.flushSoon()
	case turn.EventRestart:
		r.newMessage()
	case turn.EventToolStart:
		r.flush()
		r.newMessage()
		data := agentData{Phase: "start", Tool: e.Tool, Call: e.Call}
		if len(e.Args) <= maxArgsBytes && codec.IsObject(e.Args) {
			data.Args = codec.Raw(e.Args)
		}
		r.agent("tool", data)
	case turn.EventToolEnd:
		r.flush()
		r.newMessage()
		r.agent("tool", agentData{Phase: "result", Tool: e.Tool, Call: e.Call, Result: e.Text, IsError: &e.Failed})
	case turn.EventNotice:
		r.agent("notice", agentData{Text: e.Text})
	case turn.EventApproval:
		// The question takes the reply's place, for clients that know only chat events.
		r.flush()
		r.newMessage()
		r.agent("notice", agentData{Text: e.Text})
		question := "May I do this? Answer `/approve " + e.Approval + "` or `/deny " + e.Approval + "`.\n\n" + markdown.Block(e.Text)
		r.shown = true
		r.chat(chatEvent{runRef: r.ref(), State: "delta", Message: assistantMessage(question), Delta: question, Replace: true, Approval: e.Approval})
	}
}

func (r *run) newMessage() {
	r.text.Reset()
	r.sent = 0
}

func (r *run) flushSoon() {
	switch wait := textInterval - time.Since(r.flushed); {
	case len(r.hub.conns) == 0 || r.timer != nil:
	case r.sent > longText && r.text.Len()-r.sent < r.sent/textGrowth:
	case wait <= 0:
		r.flush()
	default:
		r.timer = time.AfterFunc(wait, func() {
			r.hub.mu.Lock()
			defer r.hub.mu.Unlock()
			r.flush()
		})
	}
}

// flush sends the text that has gathered, unless it may yet turn out to mean silence.
func (r *run) flush() {
	text := strings.TrimSpace(r.text.String())
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
	if !slices.ContainsFunc([]string{turn.NoReply, turn.HeartbeatOK}, func(token string) bool { return strings.HasPrefix(token, text) }) {
		r.sendText()
	}
}

func (r *run) sendText() {
	text := r.text.String()
	if r.sent == len(text) {
		return
	}
	piece, replace := text[r.sent:], r.sent == 0 && r.shown
	r.sent, r.shown, r.flushed = len(text), true, time.Now()
	r.agent("assistant", agentData{Text: text, Delta: piece})
	r.chat(r.delta(piece, replace))
}

func (r *run) delta(piece string, replace bool) chatEvent {
	return chatEvent{runRef: r.ref(), State: "delta", Message: assistantMessage(r.text.String()[:r.sent]), Delta: piece, Replace: replace}
}

func (r *run) ref() runRef { return runRef{r.id, r.session, r.seq} }

func (r *run) agent(stream string, data agentData) {
	r.seq++
	reads := r.hub.readers(r.session)
	eventAgent.publish(r.hub, agentEvent{r.ref(), time.Now().UnixMilli(), stream, data}, func(c *conn) bool { return (stream != "tool" || c.toolEvents) && reads(c) })
}

func (r *run) chat(e chatEvent) {
	if !r.silent {
		eventChat.publish(r.hub, e, r.hub.readers(r.session))
	}
}

func assistantMessage(text string) *transcript.Message {
	if text == "" {
		return nil
	}
	return transcript.Said(llm.Assistant, text, time.Now())
}

func (h *Hub) ended(e store.Ending) {
	r := h.runs[e.Run]
	delete(h.runs, e.Run)
	if turn.Is[turn.Note](e.Request) {
		return
	} else if r == nil {
		// This was a command, or a request that never had a turn of its own.
		r = h.newRun(e.Request)
	}
	last, end := chatEvent{State: "final"}, agentData{Phase: "end", EndedAt: time.Now().UnixMilli()}
	r.flush()
	switch e.Status {
	case turn.Stopped:
		last, end.Aborted = chatEvent{State: "aborted", StopReason: "rpc", Message: assistantMessage(r.text.String())}, true
	case turn.Failed:
		last, end.Phase, end.Error = chatEvent{State: "error", Error: e.Text}, "error", e.Text
	default:
		// What was not streamed goes out too, for clients that only add pieces up.
		text, streamed := turn.Spoken(e.Text), r.text.String()[:r.sent]
		if strings.TrimSpace(streamed) != strings.TrimSpace(text) {
			r.text.Reset()
			if !strings.HasPrefix(text, streamed) {
				r.sent = 0
			}
			r.text.WriteString(text)
			r.sendText()
		}
		last.Message = assistantMessage(text)
	}
	r.newMessage()
	r.agent("lifecycle", end)
	last.runRef = r.ref()
	r.chat(last)
	h.sessionChanged(store.SessionChange{Key: r.session, Reason: "send"})
}

func (h *Hub) told(t outbox.Telling) {
	eventChat.publish(h, chatEvent{runRef: runRef{"told-" + string(t.Run), t.To.Session, 1}, State: "final", Message: assistantMessage(t.Text)}, h.readers(t.To.Session))
}
