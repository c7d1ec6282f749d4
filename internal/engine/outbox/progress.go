package outbox

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// typingDelay spares a quick reply the extra request.
	typingDelay   = 300 * time.Millisecond
	typingRefresh = 4 * time.Second
)

// Streaming says how much of a turn a chat sees before its reply.
type Streaming string

// The amounts.
const (
	// Partial shows the text as it grows, and the tool that runs.
	Partial Streaming = "partial"
	// ToolsOnly shows only the tool.
	ToolsOnly Streaming = "progress"
	Off       Streaming = "off"
)

// Show runs next, and meanwhile shows the turn's chat that it does.
func (o *Outbox) Show(ctx context.Context, t *turn.Turn, mode Streaming, next turn.Handler) (turn.Outcome, error) {
	showing, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait() // Otherwise a sign of progress could arrive after the reply.
	defer stop()
	if typist, ok := chat.As[chat.Typist](o.channel); ok {
		running.Go(func() { o.keepTyping(showing, typist, t.Address) })
	}
	streamer, streams := chat.As[chat.Streamer](o.channel)
	editor, edits := chat.As[chat.Previewer](o.channel)
	if mode == Off || !streams && !edits {
		return next(ctx, t)
	}
	d := &draft{mode: mode, changed: make(chan struct{}, 1)}
	if streams {
		t.Watch(func(e turn.Event) { d.stream(e, func(p chat.Progress) { streamer.Stream(t.Address, p) }) })
		defer streamer.Stream(t.Address, chat.Progress{Kind: chat.Ended})
		return next(ctx, t)
	}
	t.Watch(d.take)
	p := &preview{Outbox: o, editor: editor, to: t.Address, run: t.Claim.Run, answers: t.Handle}
	running.Go(func() { p.follow(showing, d) })
	out, err := next(ctx, t)
	if errors.Is(err, turn.ErrWaiting) {
		// The reply belongs below the question that the turn now waits on.
		stop()
		running.Wait()
		p.withdraw()
	}
	return out, err
}

func (o *Outbox) keepTyping(ctx context.Context, typist chat.Typist, at chat.Address) {
	for pause := typingDelay; backoff.Sleep(ctx, pause) == nil; pause = typingRefresh {
		if o.pauseOf(at.Chat) <= 0 {
			_ = typist.Typing(ctx, at) // The reply does not depend on it.
		}
	}
}

// A draft is the state of a turn, as its events tell it.
type draft struct {
	mode    Streaming
	changed chan struct{}

	mu   sync.Mutex
	text strings.Builder // It is the model's current message.
	// tool is the last that started. Text after it begins a new message.
	tool string
	// streamed is how many bytes of the text a [chat.Streamer] has had.
	streamed int
}

func (d *draft) take(e turn.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.apply(e)
}

func (d *draft) apply(e turn.Event) {
	switch {
	case e.Kind == turn.EventToolStart:
		d.tool = e.Tool
	case d.mode != Partial || e.Kind != turn.EventText && e.Kind != turn.EventRestart:
		return
	case e.Kind == turn.EventRestart || d.tool != "":
		d.text.Reset()
		d.tool, d.streamed = "", 0
		fallthrough
	default:
		d.text.WriteString(e.Text)
	}
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

func (d *draft) stream(e turn.Event, send func(chat.Progress)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.Kind == turn.EventRestart && d.streamed > 0 && d.tool == "" {
		send(chat.Progress{Kind: chat.Restarted})
	}
	d.apply(e)
	switch e.Kind {
	case turn.EventToolStart:
		send(chat.Progress{Kind: chat.ToolStarted, Tool: e.Tool, Text: e.Text})
	case turn.EventToolEnd:
		send(chat.Progress{Kind: chat.ToolEnded, Tool: e.Tool, Text: e.Text})
	case turn.EventText:
		if text := settled(d.text.String(), d.streamed); len(text) > d.streamed {
			send(chat.Progress{Kind: chat.Wrote, Text: text[d.streamed:]})
			d.streamed = len(text)
		}
	}
}

func (d *draft) read() (text, tool string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	text, _ = turn.CutQuoteTag(d.text.String())
	return settled(text, 0), d.tool
}

// settled returns the start of a growing text that is sure to be meant for the chat:
// nothing from where a silence token or a line that names a file begins, or may.
// The first known bytes are settled already.
func settled(text string, known int) string {
	for at := known; at < len(text); at++ {
		if at > 0 && text[at-1] != ' ' && text[at-1] != '\n' {
			continue
		}
		word := strings.TrimLeft(text[at:], "*_`")
		for _, token := range []string{turn.NoReply, turn.HeartbeatOK, turn.MediaToken, turn.QuoteTag} {
			if strings.HasPrefix(word, token) || strings.HasPrefix(token, word) {
				return text[:at]
			}
		}
	}
	return text
}
