package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// A turnPrinter shows text on standard output and tool calls on standard error.
type turnPrinter struct {
	*env
	text    turn.AppendOnlyText
	midLine bool
	// style is nil where Markdown is printed as it is.
	style   *styler
	waiting *waitingLine
	// The rest is for a person at a terminal.
	terminal bool
	media    mediaFilter
	// said is the model's current message.
	said strings.Builder
	// afterTool says that a tool's line was the last thing shown, and wrote that text was.
	afterTool, wrote bool
	shown
}

// shown is what turns have brought that a later command can return to.
type shown struct {
	files   []string
	changes []turn.Event
}

func (p *turnPrinter) show(event turn.Event) {
	if p.json {
		return
	}
	p.print(p.text.Next(event))
	switch {
	case event.Kind == turn.EventNotice:
		p.endLine()
		fmt.Fprintln(p.stderr, printable(event.Text))
	case p.terminal:
		p.showOnTerminal(event)
	case event.Kind == turn.EventToolStart || event.Failed:
		p.endLine()
		paint(p.stderr, styled(dim, printable("["+event.Tool+"] "+event.Text))+"\n")
	}
}

func (p *turnPrinter) showOnTerminal(event turn.Event) {
	switch event.Kind {
	case turn.EventText:
		p.said.WriteString(event.Text)
	case turn.EventRestart:
		p.said.Reset()
	case turn.EventFile:
		p.files = append(p.files, event.Text)
	case turn.EventToolStart:
		p.beginTool()
		if p.waiting.doing = event.Tool; event.Detail != nil {
			p.waiting.doing += " " + event.Detail.Subject
		}
	case turn.EventToolEnd:
		p.beginTool()
		p.waiting.doing = ""
		paint(p.stderr, toolLine(event, widthOf(p.stderr)))
		if event.Detail != nil && len(event.Detail.Diff) > 0 {
			p.changes = append(p.changes, event)
		}
	}
}

// beginTool sets a tool's line off from the text above it.
func (p *turnPrinter) beginTool() {
	p.endLine()
	p.said.Reset()
	if p.wrote {
		fmt.Fprintln(p.stderr)
	}
	p.afterTool, p.wrote = true, false
}

// finish prints what the reply has beyond what was streamed.
func (p *turnPrinter) finish(text string) {
	if said := p.said.String(); p.terminal && (strings.Contains(said, turn.MediaToken) || said != "" && len(p.files) > 0) {
		// The gateway has taken the files' lines out, and may have put remarks in their place.
		p.endLine()
		p.print(unseenLines(text, said))
		return
	}
	p.print(p.text.Finish(text))
}

func (p *turnPrinter) print(text string) {
	text = printable(text)
	if p.afterTool {
		if text = strings.TrimLeft(text, "\n"); text != "" {
			text, p.afterTool = "\n"+text, false
		}
	}
	if text == "" {
		return
	}
	p.waiting.clear()
	p.midLine, p.wrote = !strings.HasSuffix(text, "\n"), true
	if p.terminal {
		text = p.media.next(text)
	}
	if p.style != nil {
		p.style.width = widthOf(p.stdout)
		text = p.style.next(text)
	}
	fmt.Fprint(p.stdout, text)
}

// endLine leaves the cursor on an empty line.
func (p *turnPrinter) endLine() {
	p.waiting.clear()
	if p.midLine {
		p.print("\n")
	}
	if p.style != nil {
		fmt.Fprint(p.stdout, p.style.end())
	}
}

// paint writes styled text, without its styles where w takes none.
func paint(w io.Writer, text string) {
	if !inColour(w) {
		text = unstyled(text)
	}
	fmt.Fprint(w, text)
}
