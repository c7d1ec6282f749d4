package browser

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// What a page can make the gateway hold.
const (
	maxConsoleLines = 100
	maxNotes        = 5
	maxLineBytes    = 500
)

// A tab is a connection to a page.
type tab struct {
	id target.ID
	// ctx ends when the page closes or crashes.
	ctx     context.Context
	detach  context.CancelFunc
	session *chromedp.Target
	refs    refs

	mu   sync.Mutex
	seen tabState
}

// tabState is what is known of a tab from its events.
type tabState struct {
	// documents counts the pages that the tab has shown.
	documents int
	loading   bool
	// unreachable is the address that an error page stands for.
	unreachable string
	// fetches holds what scripts wait for, and active is when that or loading last changed.
	fetches        map[network.RequestID]bool
	active         time.Time
	answer         page.HandleJavaScriptDialogParams
	notes, console []string
}

func (t *tab) change(f func(*tabState)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f(&t.seen)
}

// state returns a copy, whose fetches must not be read.
func (t *tab) state() (state tabState) {
	t.change(func(s *tabState) { state = *s })
	return state
}

// notice takes an event. It must not wait for Chromium, whose answers come the same way.
func (t *tab) notice(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s, top := &t.seen, cdp.FrameID(t.id)
	switch e := event.(type) {
	case *page.EventFrameStartedLoading:
		s.loading, s.active = s.loading || e.FrameID == top, time.Now()
	case *page.EventFrameStoppedLoading:
		s.loading, s.active = s.loading && e.FrameID != top, time.Now()
	case *page.EventFrameNavigated:
		if e.Frame.ID == top {
			s.documents, s.unreachable, s.fetches = s.documents+1, e.Frame.UnreachableURL, nil
		}
	case *network.EventRequestWillBeSent:
		if e.Type == network.ResourceTypeFetch || e.Type == network.ResourceTypeXHR {
			s.fetching(e.RequestID)
		}
	case *network.EventLoadingFinished:
		s.fetched(e.RequestID)
	case *network.EventLoadingFailed:
		s.fetched(e.RequestID)
	case *network.EventResponseReceived:
		if e.Type == network.ResourceTypeDocument && e.FrameID == top && e.Response.Status >= 400 {
			s.notes = last(maxNotes, s.notes, fmt.Sprintf("The answer had the status %d.", e.Response.Status))
		}
	case *page.EventJavascriptDialogOpening:
		go func(answer page.HandleJavaScriptDialogParams) {
			// The dialog may be gone already.
			_, _ = chromedp.Call(t.ctx, page.HandleJavaScriptDialog, answer)
		}(s.dialog(e))
	case *runtime.EventConsoleAPICalled:
		words := []string{string(e.Type) + ":"}
		for _, arg := range e.Args {
			words = append(words, cmp.Or(arg.Description, string(arg.Value)))
		}
		s.console = last(maxConsoleLines, s.console, strings.Join(words, " "))
	case *runtime.EventExceptionThrown:
		s.console = last(maxConsoleLines, s.console, "uncaught: "+thrown(e.ExceptionDetails))
	case *inspector.EventDetached, *inspector.EventTargetCrashed:
		go t.detach()
	}
}

func (s *tabState) fetching(id network.RequestID) {
	if s.fetches == nil {
		s.fetches = map[network.RequestID]bool{}
	}
	s.fetches[id] = true
}

func (s *tabState) fetched(id network.RequestID) {
	if s.fetches[id] {
		s.active = time.Now()
		delete(s.fetches, id)
	}
}

// dialog returns the answer to a dialog, which stalls its page until it has one.
func (s *tabState) dialog(e *page.EventJavascriptDialogOpening) (answer page.HandleJavaScriptDialogParams) {
	if e.Type == page.DialogTypeConfirm || e.Type == page.DialogTypePrompt {
		answer, s.answer = s.answer, answer
	} else {
		answer.Accept = true
	}
	outcome := "accepted"
	if !answer.Accept {
		outcome = "dismissed; to accept it, call the action dialog with accept, and repeat this one"
	}
	s.notes = last(maxNotes, s.notes, fmt.Sprintf("A dialog (%s) said %q and was %s.", e.Type, textfile.Excerpt(e.Message, 300), outcome))
	return answer
}

// last adds a line, and keeps the last n.
func last(n int, lines []string, line string) []string {
	return append(lines[max(len(lines)+1-n, 0):], textfile.Excerpt(line, maxLineBytes))
}

func thrown(details *runtime.ExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	message, _, _ := strings.Cut(cmp.Or(details.Exception.Description, string(details.Exception.Value)), "\n    at ")
	return message
}
