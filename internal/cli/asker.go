package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An asker puts a turn's approvals to the person at the terminal. It listens in the
// background, because the answer may as well come from a phone, or never.
type asker struct {
	*env
	client *rpc.Client
	// end is set while a question is open. done closes when all of it has been printed.
	end  context.CancelFunc
	done chan struct{}
}

func (a *asker) ask(ctx context.Context, question turn.Event) {
	fmt.Fprintf(a.stderr, "May I do this?\n    %s\n", strings.ReplaceAll(printable(question.Text), "\n", "\n    "))
	open, end := context.WithCancel(ctx)
	a.end, a.done = end, make(chan struct{})
	stopReading := a.readAnswer(ctx, question.Approval)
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
func (a *asker) readAnswer(ctx context.Context, id string) (stop func() (typed bool)) {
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
	go func() {
		defer close(done)
		for lines := bufio.NewScanner(keys); ; {
			fmt.Fprint(a.stderr, "[y]es, [a]lways or [n]o: ")
			if !lines.Scan() {
				fmt.Fprintln(a.stderr)
				return
			}
			_, err := approval.ResolveMethod.Call(ctx, a.client, answerOf(id, lines.Text()))
			if err == nil {
				typed.Store(true)
				return
			}
			fmt.Fprintln(a.stderr, err)
		}
	}()
	return func() bool {
		if keys.Cancel() {
			<-done
			// This closes the reader's own pipe, not standard input.
			_ = keys.Close()
		}
		return typed.Load()
	}
}

// answerOf takes anything but a plain yes as a no, and as the reason for it.
func answerOf(id, typed string) approval.Resolution {
	switch strings.ToLower(strings.TrimSpace(typed)) {
	case "y", "yes":
		return approval.Resolution{ID: id, Verdict: store.Allowed}
	case "a", "always":
		return approval.Resolution{ID: id, Verdict: store.AllowedAlways}
	case "", "n", "no":
		return approval.Resolution{ID: id, Verdict: store.Denied}
	default:
		return approval.Resolution{ID: id, Verdict: store.Denied, Reason: "the owner wrote: " + typed}
	}
}

// dismiss ends the open question, if there is one.
func (a *asker) dismiss() {
	if a.end != nil {
		a.end()
		<-a.done
		a.end = nil
	}
}
