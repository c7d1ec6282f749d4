package provider

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/llm"
)

// untagged is a model whose reasoning, where its server leaves that in the text between
// tags, is streamed as thought and is no part of the reply.
type untagged struct{ llm.Model }

func (m untagged) Generate(ctx context.Context, req *llm.Request, send func(llm.Delta)) (llm.Message, error) {
	var streamed thinkFilter
	reply, err := m.Model.Generate(ctx, req, func(d llm.Delta) { send(streamed.pass(d)) })
	if err != nil {
		return reply, err
	}
	if held := streamed.rest(); held != "" {
		send(llm.Delta{Text: held})
	}
	var whole thinkFilter
	reply.Text = whole.pass(llm.Delta{Text: reply.Text}).Text + whole.rest()
	return reply, nil
}

// A thinkFilter knows a tag by its opening a line outside a code block, so that a reply
// can still speak of one.
type thinkFilter struct {
	// held is text that may yet become a tag.
	held                      string
	midLine, fenced, thinking bool
	// trimming drops the blanks that follow the reasoning.
	trimming bool
}

func (f *thinkFilter) rest() string {
	if f.thinking {
		return ""
	}
	return f.held
}

func (f *thinkFilter) pass(d llm.Delta) llm.Delta {
	if d.Restart {
		*f = thinkFilter{}
	}
	var said, thought strings.Builder
	text := f.held + d.Text
	for f.held = ""; text != ""; {
		mark, whole := f.markAt(text)
		switch {
		case mark != "" && !whole:
			f.held, text = text, ""
			continue
		case mark == "```":
			f.fenced = !f.fenced
		case mark != "":
			if !f.thinking && mark[1] == '/' {
				// The server's template has opened the tag.
				d.Restart = true
				said.Reset()
			}
			f.thinking, f.trimming, f.midLine, text = mark[1] != '/', true, false, text[len(mark):]
			continue
		}
		n, blank := max(len(mark), 1), text[0] == ' ' || text[0] == '\n'
		if f.thinking {
			thought.WriteString(text[:n])
		} else if !f.trimming || !blank {
			f.trimming = false
			said.WriteString(text[:n])
		}
		f.midLine, text = text[0] != '\n' && (f.midLine || !blank), text[n:]
	}
	d.Text, d.Thought = said.String(), d.Thought+thought.String()
	return d
}

// markAt returns the tag or fence that text starts with, or is the start of.
func (f *thinkFilter) markAt(text string) (mark string, whole bool) {
	marks := []string{"</think>", "</thinking>", "<think>", "<thinking>", "```"}
	switch {
	case f.thinking:
		marks = marks[:2]
	case f.midLine:
		return "", false
	case f.fenced:
		marks = marks[4:]
	}
	for _, mark := range marks {
		if strings.HasPrefix(text, mark) || strings.HasPrefix(mark, text) {
			return mark, len(text) >= len(mark)
		}
	}
	return "", false
}
