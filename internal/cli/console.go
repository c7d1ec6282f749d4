package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/ops/setup"
)

const (
	ctrlC      = 3
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// These ask a terminal to begin and to stop sending those two around a paste.
	markPastes   = "\x1b[?2004h"
	unmarkPastes = "\x1b[?2004l"
)

var errInterrupted = setup.ErrInterrupted

// A console reads lines from standard input: with editing and history from a
// terminal, and plainly from anything else. It writes to standard error.
type console struct {
	out   io.Writer
	input *input
	lines *bufio.Reader
	keys  *keyboard
	// typedAhead says that the last message was begun before its prompt, when pastes are not marked.
	typedAhead bool
	// editor is nil if there is no terminal.
	editor *term.Terminal
}

// standardInput is shared by all consoles, because a read that one has given up brings
// the first bytes for the next.
var standardInput = &input{source: os.Stdin}

func (e *env) newConsole() *console {
	c := &console{out: e.stderr, input: standardInput, lines: bufio.NewReader(standardInput)}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		c.keys = &keyboard{Writer: os.Stderr, in: c.lines}
		c.editor = term.NewTerminal(c.keys, "")
	}
	return c
}

// keyboard is the editor's terminal. It knows two things that the editor keeps to
// itself: Ctrl-C from Ctrl-D, and whether a paste is under way. For the second it
// hands over one byte at a time, so that the editor is never behind.
type keyboard struct {
	io.Writer
	in      *bufio.Reader
	recent  string
	pasting bool
	// pastes are those of the message that is being written, and paste is the one under way.
	pastes []string
	paste  []byte
}

func (k *keyboard) Read(p []byte) (int, error) {
	key, err := k.in.ReadByte()
	if err != nil {
		return 0, err
	}
	if key == ctrlC && !k.pasting {
		return 0, errInterrupted
	}
	k.recent = k.recent[max(0, len(k.recent)-len(pasteStart)+1):] + string([]byte{key})
	if k.pasting {
		k.paste = append(k.paste, key)
		if k.recent == pasteEnd {
			k.pastes, k.paste = append(k.pastes, strings.TrimSuffix(string(k.paste), pasteEnd)), nil
		}
	}
	k.pasting = k.recent == pasteStart || k.pasting && k.recent != pasteEnd
	p[0] = key
	return 1, nil
}

func (c *console) interactive() bool { return c.editor != nil }

func (c *console) Write(p []byte) (int, error) {
	_, err := io.WriteString(c.out, printable(string(p)))
	return len(p), err
}

// message reads what to say next.
func (c *console) message(ctx context.Context) (string, error) {
	if !c.interactive() {
		return c.await(ctx, c.plainLine)
	}
	c.keys.pastes = nil
	return c.edit(ctx, func() (string, error) {
		c.typedAhead = c.lines.Buffered() > 0 || len(c.input.unread.data) > 0 || keysWaiting()
		return c.editedLines("> ")
	})
}

// Ask implements [setup.Console].
func (c *console) Ask(ctx context.Context, question string, hidden bool) (string, error) {
	if !c.interactive() {
		fmt.Fprintln(c.out, question)
		return c.await(ctx, c.plainLine)
	}
	return c.edit(ctx, func() (string, error) { return c.editedAnswer(question, hidden) })
}

// editedAnswer reads up to an Enter that was typed, so that no part of a paste is left
// for the next prompt. Its editor is its own: an answer is never recalled in the chat,
// and a question that is given up leaves no half-typed line behind.
func (c *console) editedAnswer(question string, hidden bool) (string, error) {
	c.keys.pasting = false
	editor := term.NewTerminal(c.keys, "")
	fitToTerminal(editor)
	var text strings.Builder
	for prompt := question; ; prompt = "" {
		var line string
		var err error
		if hidden {
			line, err = editor.ReadPassword(prompt)
		} else {
			editor.SetPrompt(prompt)
			line, err = editor.ReadLine()
		}
		text.WriteString(line + "\n")
		if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
			return "", err
		} else if !c.keys.pasting {
			return text.String(), nil
		}
	}
}

func (c *console) plainLine() (string, error) {
	line, err := c.lines.ReadBytes('\n')
	if len(line) > 0 {
		// The last line may lack a newline.
		err = nil
	}
	return textfile.Decode(line), err
}

// editedLines reads up to an Enter that was typed, so that a paste is one message. A
// backslash before Enter goes on too.
func (c *console) editedLines(prompt string) (string, error) {
	if history, kept := c.editor.History.(*inputHistory); kept {
		defer history.save()
	}
	var text strings.Builder
	for c.editor.SetPrompt(prompt); ; c.editor.SetPrompt("  ") {
		line, err := c.editor.ReadLine()
		if start, goesOn := strings.CutSuffix(line, `\`); goesOn && err == nil && !c.keys.pasting {
			text.WriteString(start + "\n")
			continue
		}
		text.WriteString(line + "\n")
		// The editor flags only a line that was pasted whole, not one that a paste ends.
		if !errors.Is(err, term.ErrPasteIndicator) && (err != nil || !c.keys.pasting) {
			return text.String(), err
		}
	}
}

// edit holds the terminal raw only while it reads, so that Ctrl-C is a signal at
// all other times.
func (c *console) edit(ctx context.Context, read func() (string, error)) (line string, err error) {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	fitToTerminal(c.editor)
	c.editor.SetBracketedPasteMode(true)
	line, err = c.await(ctx, read)
	c.editor.SetBracketedPasteMode(false)
	restoreErr := term.Restore(fd, state)
	if err != nil {
		fmt.Fprintln(c.out)
		return "", err
	}
	return line, restoreErr
}

func fitToTerminal(editor *term.Terminal) {
	if width, height, err := term.GetSize(int(os.Stdin.Fd())); err == nil && width > 0 {
		_ = editor.SetSize(width, height) // It fails only if writing does.
	}
}

// await returns a trimmed line, or the cause of ctx's end if that comes first.
func (c *console) await(ctx context.Context, read func() (string, error)) (string, error) {
	c.input.ctx = ctx
	line, err := read()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return strings.TrimSpace(line), err
}
