package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/data/transcript"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// maxEventBytes is above the longest reply, which an event may hold twice.
const maxEventBytes = 64 << 20

// news shows what reaches a session unasked, such as a reminder or the end of a background job.
// It does so above the prompt, and holds back what comes during a turn.
type news struct {
	client  *rpc.Client
	session atomic.Pointer[turn.SessionKey]
	console *console
	// asked has the approvals that are shown and still open. Only the listener uses it.
	asked []string

	mu       sync.Mutex
	atPrompt bool
	held     []newsItem
}

type newsItem struct {
	text string
	// run is set if the text is the end of one.
	run turn.RunID
}

// toldPrefix comes before the run in the event of a text that no turn of the session produced.
const toldPrefix = "told-"

// A socketEvent has the parts of the events `chat` and `exec.approval.resolved` that the terminal uses.
type socketEvent struct {
	Run      turn.RunID         `json:"runId"`
	Session  turn.SessionKey    `json:"sessionKey"`
	State    string             `json:"state"`
	Message  transcript.Message `json:"message"`
	Error    string             `json:"errorMessage"`
	Question string             `json:"approvalId"`
	Answered string             `json:"id"`
	Decision string             `json:"decision"`
}

func (n *news) following() turn.SessionKey { return *n.session.Load() }

func (n *news) switchTo(key turn.SessionKey) { n.session.Store(&key) }

// follow listens until stop is called. It has connected, or failed to once, when it returns.
func (n *news) follow(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	socket, err := n.dial(ctx)
	if err != nil {
		n.show(ctx, newsItem{text: fmt.Sprintf("Warning: reminders and background results cannot be shown here for now: %v", err)})
	}
	var listening sync.WaitGroup
	listening.Go(func() {
		for failures := 0; ; failures++ {
			if err == nil {
				n.listen(ctx, socket)
				failures = 0
			}
			if backoff.Sleep(ctx, backoff.Delay(failures+1, time.Second, time.Minute)) != nil {
				return
			}
			socket, err = n.dial(ctx)
		}
	})
	return func() {
		cancel()
		listening.Wait()
	}
}

func (n *news) dial(ctx context.Context) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: n.client.HTTP, HTTPHeader: http.Header{"Authorization": {"Bearer " + n.client.Token}}}
	socket, _, err := websocket.Dial(ctx, n.client.URL+"/rpc", options) //nolint:bodyclose // The library closes it.
	return socket, err
}

func (n *news) listen(ctx context.Context, socket *websocket.Conn) {
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(maxEventBytes)
	for {
		_, data, err := socket.Read(ctx)
		if err != nil {
			return
		}
		var frame jsonrpc.Frame
		var event socketEvent
		if codec.Unmarshal(data, &frame) != nil || codec.Unmarshal(frame.Params, &event) != nil {
			continue
		}
		switch frame.Method {
		case "chat":
			n.said(ctx, event)
		case "exec.approval.resolved":
			n.answered(ctx, event)
		}
	}
}

func (n *news) said(ctx context.Context, e socketEvent) {
	text := e.Error
	for _, block := range e.Message.Content {
		text += block.Text
	}
	whole := e.State == "final" || e.State == "error" || e.Question != ""
	if e.Session != n.following() || !whole || text == "" || !n.unprompted(ctx, e.Run) {
		return
	}
	item := newsItem{text: text}
	if e.Question != "" {
		n.asked = append(n.asked, e.Question)
	} else {
		item.run = turn.RunID(strings.TrimPrefix(string(e.Run), toldPrefix))
	}
	n.show(ctx, item)
}

func (n *news) answered(ctx context.Context, e socketEvent) {
	if i := slices.Index(n.asked, e.Answered); i >= 0 {
		n.asked = slices.Delete(n.asked, i, i+1)
		n.show(ctx, newsItem{text: fmt.Sprintf("The approval %s is answered: %s.", e.Answered, e.Decision)})
	}
}

// unprompted tells news from the answer to a message, which is shown where that was written.
func (n *news) unprompted(ctx context.Context, run turn.RunID) bool {
	if strings.HasPrefix(string(run), toldPrefix) {
		return true
	}
	// A run that cannot be found goes by a name that a client gave its message.
	trace, err := activity.TraceMethod.Call(ctx, n.client, activity.TraceQuery{Run: run})
	return err == nil && trace.Unprompted
}

func (n *news) show(ctx context.Context, item newsItem) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.held = append(n.held, item)
	n.flush(ctx)
}

// setAtPrompt says whether the chat is between turns.
func (n *news) setAtPrompt(ctx context.Context, at bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.atPrompt = at
	n.flush(ctx)
}

func (n *news) flush(ctx context.Context) {
	if !n.atPrompt {
		return
	}
	for _, item := range n.held {
		if n.shownAlready(ctx, item.run) {
			continue
		}
		// The editor takes the line that is being typed away, and draws it again below.
		fmt.Fprintln(n.console.editor, rendered(n.console.out, item.text))
	}
	n.held = nil
}

// shownAlready reports whether the reply to a turn has carried a run's text, and else sees to it
// that none will. If the gateway cannot say, twice is better than never.
func (n *news) shownAlready(ctx context.Context, run turn.RunID) bool {
	if run == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	shown, err := activity.ShownMethod.Call(ctx, n.client, activity.Showing{Run: run})
	return err == nil && shown.Already
}
