package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
)

const (
	keyPrompt = "[y]es, [a]lways, [r]eply or [n]o: "
	// quietBefore is how long the keyboard must rest before a question takes a key, so that nothing
	// typed before it was seen can answer it.
	quietBefore = 700 * time.Millisecond
	// quietAfter is how long a key must stand alone, so that the "a" of "and" allows nothing.
	quietAfter = 400 * time.Millisecond
)

// A keyQuestion takes an answer of one key from a raw terminal.
type keyQuestion struct {
	// keys has what each read of the keyboard brought, and is closed when that ends.
	keys   <-chan string
	screen io.Writer
	// stray is what was typed or pasted, but was no answer.
	stray   string
	pending string
}

// answer returns the verdict, [errInterrupted] for Ctrl-C, or [io.EOF] if the keys end first.
func (q *keyQuestion) answer() (approval.Resolution, error) {
	for {
		early, err := q.burst("", quietBefore)
		if q.stray += early; err != nil {
			return approval.Resolution{}, err
		}
		fmt.Fprint(q.screen, keyPrompt)
		typed, err := q.burst(<-q.keys, quietAfter)
		if err != nil {
			fmt.Fprint(q.screen, "\r\n")
			return approval.Resolution{}, err
		}
		// Some will press Enter as well, or spell the word.
		switch strings.ToLower(strings.TrimRight(typed, "\r\n")) {
		case "y", "yes":
			fmt.Fprint(q.screen, "yes\r\n")
			return approval.Resolution{Verdict: store.Allowed}, nil
		case "a", "always":
			fmt.Fprint(q.screen, "always\r\n")
			return approval.Resolution{Verdict: store.AllowedAlways}, nil
		case "n", "no", "\x1b":
			fmt.Fprint(q.screen, "no\r\n")
			return approval.Resolution{Verdict: store.Denied}, nil
		case "r":
			fmt.Fprint(q.screen, "reply\r\n")
			return q.reply()
		}
		q.stray += typed
		fmt.Fprint(q.screen, "\r\nThat was no answer. Press one key.\r\n")
	}
}

// burst adds keys to typed until none has come for a while and no paste is under way.
func (q *keyQuestion) burst(typed string, quiet time.Duration) (string, error) {
	for !strings.ContainsRune(typed, ctrlC) {
		var rested <-chan time.Time
		if strings.Count(typed, pasteStart) <= strings.Count(typed, pasteEnd) {
			rested = time.After(quiet)
		}
		select {
		case more, open := <-q.keys:
			if !open {
				return typed, io.EOF
			}
			typed += more
		case <-rested:
			return typed, nil
		}
	}
	return "", errInterrupted
}

// reply refuses, with a line for the model as the reason.
func (q *keyQuestion) reply() (approval.Resolution, error) {
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{q, q.screen}, "No, and instead: ")
	fitToTerminal(editor)
	var lines []string
	for {
		line, err := editor.ReadLine()
		lines = append(lines, line)
		if errors.Is(err, term.ErrPasteIndicator) {
			continue
		}
		answer := approval.Resolution{Verdict: store.Denied}
		if err != nil {
			fmt.Fprint(q.screen, "\r\n")
		} else if text := strings.TrimSpace(strings.Join(lines, "\n")); text != "" {
			answer.Reason = "the owner wrote: " + text
		}
		return answer, err
	}
}

func (q *keyQuestion) Read(p []byte) (int, error) {
	if q.pending == "" {
		q.pending = <-q.keys
	}
	if q.pending == "" {
		return 0, io.EOF
	} else if strings.ContainsRune(q.pending, ctrlC) {
		q.pending = ""
		return 0, errInterrupted
	}
	n := copy(p, q.pending)
	q.pending = q.pending[n:]
	return n, nil
}
