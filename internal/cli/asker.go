package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// keySequence matches what a terminal sends for a key such as an arrow, and around a paste.
var keySequence = lazy.Regexp(`\x1b[\[O][\d;]*[@-~]`)

// An asker puts a turn's approvals to the person at the terminal. It listens in the
// background, because the answer may as well come from a phone, or never.
type asker struct {
	*env
	client *rpc.Client
	// end is set while a question is open. done closes when all of it has been printed.
	end  context.CancelFunc
	done chan struct{}
}

// ask shows a question and listens for its answer. Ctrl-C calls cancel.
func (a *asker) ask(ctx context.Context, question turn.Event, cancel func()) {
	paint(a.stderr, styled(bold, styled(yellow, "May I do this?"))+"\n")
	for line := range strings.SplitSeq(printable(question.Text), "\n") {
		// Every character is shown, and none outside the margin.
		for isTerminal(a.stderr) {
			head, rest := cutColumns(line, widthOf(a.stderr)-4)
			if rest == "" {
				break
			} else if space := strings.LastIndexByte(head, ' '); space > 0 {
				head = head[:space+1]
			}
			fmt.Fprintln(a.stderr, "    "+head)
			line = line[len(head):]
		}
		fmt.Fprintln(a.stderr, "    "+line)
	}
	open, end := context.WithCancel(ctx)
	a.end, a.done = end, make(chan struct{})
	stopReading := a.readAnswer(ctx, question.Approval, cancel)
	go func() {
		defer close(a.done)
		answer, err := approval.GetMethod.Call(open, a.client, approval.Query{ID: question.Approval, Wait: true})
		if err != nil {
			// The turn's next event may be quicker than the answer.
			<-open.Done()
			brief, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			answer, err = approval.GetMethod.Call(brief, a.client, approval.Query{ID: question.Approval})
		}
		typed := stopReading()
		if !typed && err == nil && answer.Verdict != store.Pending {
			fmt.Fprintln(a.stderr, "Answered elsewhere.", approval.Outcome(answer, printable))
		}
	}()
}

// readAnswer takes an answer from the keyboard until stop is called, which reports whether it got one.
func (a *asker) readAnswer(ctx context.Context, id string, cancel func()) (stop func() (typed bool)) {
	var keys cancelreader.CancelReader
	if term.IsTerminal(int(os.Stdin.Fd())) {
		// If the terminal cannot be read, the user answers with another command.
		keys, _ = cancelreader.NewReader(os.Stdin)
	}
	if keys == nil {
		fmt.Fprintf(a.stderr, "Waiting for `chela approvals approve %s` or `chela approvals deny %[1]s`.\n", id)
		return func() bool { return false }
	}
	var typed atomic.Bool
	done := make(chan struct{})
	pressed := chunks(keys, done)
	go func() {
		defer close(done)
		for {
			answer, err := a.readKey(pressed)
			if errors.Is(err, errInterrupted) {
				typed.Store(true)
				cancel()
			}
			if err != nil {
				return
			}
			answer.ID = id
			if _, err = approval.ResolveMethod.Call(ctx, a.client, answer); err == nil {
				typed.Store(true)
				return
			}
			fmt.Fprintln(a.stderr, printable(err.Error()))
		}
	}()
	return func() bool {
		if keys.Cancel() {
			<-done
			for range pressed { //nolint:revive // The last read has to end before its pipe is closed.
			}
			// This closes the reader's own pipe, not standard input.
			_ = keys.Close()
		}
		return typed.Load()
	}
}

// readKey holds the terminal raw until a key answers. Other typing is kept for the next prompt.
func (a *asker) readKey(keys <-chan string) (approval.Resolution, error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		fmt.Fprintln(a.stderr, "This terminal cannot be read, so answer with `chela approvals`.")
		return approval.Resolution{}, err
	}
	defer func() { _ = term.Restore(fd, before) }() // Nothing more can be done for it.
	if isTerminal(a.stderr) {
		fmt.Fprint(a.stderr, markPastes)
		defer fmt.Fprint(a.stderr, unmarkPastes)
	}
	q := keyQuestion{keys: keys, screen: a.stderr}
	answer, err := q.answer()
	// A key or two were a try at an answer, and no message.
	if text := oneLine(keySequence().ReplaceAllString(strings.ReplaceAll(q.stray, "\r", " "), ""), len(q.stray)); len(text) > 3 {
		if strings.Contains(q.stray, pasteStart) {
			text = pasteStart + text + pasteEnd
		}
		standardInput.unread.data = append(standardInput.unread.data, text...)
	}
	return answer, err
}

// chunks passes on what each read brings, until reading fails or done is closed.
func chunks(source io.Reader, done <-chan struct{}) <-chan string {
	out := make(chan string)
	go func() {
		defer close(out)
		for buffer := make([]byte, 4096); ; {
			n, err := source.Read(buffer)
			if err != nil {
				return
			}
			select {
			case out <- string(buffer[:n]):
			case <-done:
				return
			}
		}
	}()
	return out
}

// dismiss ends the open question, if there is one.
func (a *asker) dismiss() {
	if a.end != nil {
		a.end()
		<-a.done
		a.end = nil
	}
}
