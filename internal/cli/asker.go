package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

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
	// While a question is open, keys is being read; done closes when it no longer is.
	keys cancelreader.CancelReader
	done chan struct{}
}

func (a *asker) ask(ctx context.Context, question turn.Event) {
	fmt.Fprintf(a.stderr, "May I do this?\n    %s\n", strings.ReplaceAll(printable(question.Text), "\n", "\n    "))
	if term.IsTerminal(int(os.Stdin.Fd())) {
		// If the terminal cannot be read, the user answers with another command.
		a.keys, _ = cancelreader.NewReader(os.Stdin)
	}
	if a.keys == nil {
		fmt.Fprintf(a.stderr, "Waiting for `chela approvals approve %s` or `chela approvals deny %[1]s`.\n", question.Approval)
		return
	}
	a.done = make(chan struct{})
	go func() {
		defer close(a.done)
		for lines := bufio.NewScanner(a.keys); ; {
			fmt.Fprint(a.stderr, "[y]es, [a]lways or [n]o: ")
			if !lines.Scan() {
				fmt.Fprintln(a.stderr)
				return
			}
			_, err := approval.ResolveMethod.Call(ctx, a.client, answerOf(question.Approval, lines.Text()))
			if err == nil {
				return
			}
			fmt.Fprintln(a.stderr, err)
		}
	}()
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

// dismiss stops reading the keyboard for an answer.
func (a *asker) dismiss() {
	if a.keys == nil {
		return
	}
	if a.keys.Cancel() {
		<-a.done
		// This closes the reader's own pipe, not standard input.
		_ = a.keys.Close()
	}
	a.keys = nil
}
