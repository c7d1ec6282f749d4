package gateway

import (
	"fmt"
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/turn"
)

// completionStream writes a turn as OpenAI's chunks.
type completionStream struct {
	w       http.ResponseWriter
	chunk   completion
	text    turn.AppendOnlyText
	started bool
}

func (s *completionStream) observe(e turn.Event) {
	if text := s.text.Next(e); text != "" {
		s.delta(text, nil)
	}
}

func (s *completionStream) finish(result turn.Result, withUsage bool) {
	if rest := s.text.Finish(result.Text); rest != "" {
		s.delta(rest, nil)
	}
	s.delta("", new("stop"))
	if withUsage {
		s.chunk.Choices, s.chunk.Usage = nil, usageOf(result.Usage)
		s.send(s.chunk)
	}
	s.write([]byte("[DONE]"))
}

func (s *completionStream) delta(text string, finishReason *string) {
	delta := &choiceMessage{Content: text}
	if !s.started {
		s.started, delta.Role = true, "assistant"
		s.chunk.Object = "chat.completion.chunk"
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-cache")
	}
	s.chunk.Choices = []completionChoice{{Delta: delta, FinishReason: finishReason}}
	s.send(s.chunk)
}

func (s *completionStream) send(v any) {
	// These types always encode.
	data, _ := codec.Marshal(v)
	s.write(data)
}

// write ignores a caller that has left: the turn goes on without one.
func (s *completionStream) write(data []byte) {
	_, _ = fmt.Fprintf(s.w, "data: %s\n\n", data)
	_ = http.NewResponseController(s.w).Flush()
}
