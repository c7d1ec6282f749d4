package turn

import "strings"

// An AppendOnlyText turns a run's events into output for a medium that cannot take
// anything back, such as a pipe. When a model call starts over, text that was
// already printed is not printed again. Its zero value is ready.
type AppendOnlyText struct {
	// printed is the output for the model's current message; said is what the
	// current attempt at that message has produced.
	printed, said strings.Builder
	// gap says that an earlier message has to be set off from the next text.
	gap bool
}

// Next returns what to print for an event.
func (p *AppendOnlyText) Next(e Event) string {
	switch e.Kind {
	case EventText:
		caughtUp := p.said.Len() == p.printed.Len()
		p.said.WriteString(e.Text)
		if caughtUp {
			return p.print(e.Text)
		}
		if strings.HasPrefix(p.printed.String(), p.said.String()) {
			return ""
		}
		return p.Finish(p.said.String())
	case EventRestart:
		p.said.Reset()
	case EventToolStart, EventToolEnd:
		p.said.Reset()
		p.endMessage()
	}
	return ""
}

// Finish returns what must still be printed for the output to end in text.
func (p *AppendOnlyText) Finish(text string) string {
	rest, continues := strings.CutPrefix(text, p.printed.String())
	if !continues {
		p.endMessage()
	}
	return p.print(rest)
}

func (p *AppendOnlyText) endMessage() {
	p.gap = p.gap || p.printed.Len() > 0
	p.printed.Reset()
}

func (p *AppendOnlyText) print(text string) string {
	p.printed.WriteString(text)
	if p.gap && text != "" {
		p.gap = false
		return "\n\n" + text
	}
	return text
}
