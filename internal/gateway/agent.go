package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// RunParams are the parameters of [AgentRun].
type RunParams struct {
	Message string `json:"message"`
	// Session is a session's key or bare name. Empty means the main session.
	Session string `json:"session_id,omitzero"`
	Agent   string `json:"agent,omitzero"`
	Model   string `json:"model,omitzero"`
	Think   string `json:"think,omitzero"`
	// Images are data URLs.
	Images []string `json:"images,omitempty"`
	// Files are saved in the caller's folder, as those from a chat are.
	Files []SentFile `json:"files,omitempty"`
	// Schema is the JSON Schema that the reply must follow.
	Schema codec.Raw `json:"schema,omitzero"`
	// Steer makes the message join a turn that is running, whatever the session's queue mode.
	Steer bool `json:"steer,omitzero"`
	// Untrusted says that the message has outside text in it, such as a mail or a document.
	Untrusted bool `json:"untrusted,omitzero"`
	// Project is the absolute path of a folder that the turn works in, and may change. It is for owners.
	Project string `json:"project,omitzero"`
	// Terminal asks for the events that a terminal shows: details of tool calls, diffs, and the paths
	// of the reply's files. Only an owner gets them.
	Terminal bool `json:"terminal,omitzero"`
	// Browser says that the client shows the files and the buttons that `sessions.history` returns.
	Browser bool `json:"browser,omitzero"`
	Style
}

// A SentFile is a file that comes with a message.
type SentFile struct {
	Name string `json:"name"`
	// Content is base64, or a data URL.
	Content string `json:"content"`
	// Voice says that the caller has just recorded it, so that its words are their own.
	Voice bool `json:"voice,omitzero"`
}

func (f SentFile) attachment() (chat.Attachment, error) {
	kind, content := "", f.Content
	if url, ok := strings.CutPrefix(content, "data:"); ok {
		kind, content, _ = strings.Cut(url, ";base64,")
	}
	data, err := base64.StdEncoding.DecodeString(content)
	if err != nil || len(data) == 0 {
		return chat.Attachment{}, errors.New("it is empty, or its content is neither base64 nor a data URL with base64")
	}
	return chat.Attachment{Name: f.Name, MIME: kind, Data: data, Voice: f.Voice}, nil
}

// A Style is how a caller waits for a run.
type Style struct {
	// IdempotencyKey makes a repeated call return the first one's result.
	IdempotencyKey string `json:"idempotency_key,omitzero"`
	// Wait, if false, returns as soon as the request is durable.
	Wait *bool `json:"wait,omitzero"`
	// TimeoutMs ends the wait, not the run.
	TimeoutMs int `json:"timeout_ms,omitzero"`
	// Stream asks for events before the result.
	Stream bool `json:"stream,omitzero"`
}

// WaitParams name a run, by either key.
type WaitParams struct {
	Run      string `json:"runId,omitzero"`
	RunSnake string `json:"run_id,omitzero"`
	// TimeoutMs is 30,000 unless it is given. Zero only looks.
	TimeoutMs      *int `json:"timeoutMs,omitzero"`
	TimeoutMsSnake *int `json:"timeout_ms,omitzero"`
}

// WaitResult is the result of [AgentRun] with OpenClaw's keys besides.
type WaitResult struct {
	turn.Result
	Name    string `json:"runId"`
	Started int64  `json:"startedAt"`
	Ended   int64  `json:"endedAt,omitzero"`
}

// TimedOut is the status of a run that had not ended when its caller stopped waiting.
const TimedOut turn.Status = "timeout"

// The methods that run turns.
var (
	AgentRun = rpc.Method[RunParams, turn.Result]{
		Name: "agent.run", Scope: rpc.Write, AnyRole: true, Ordered: true, Summary: "Send a message or a command, and get its result",
	}
	AgentWait = rpc.Method[WaitParams, WaitResult]{Name: "agent.wait", Scope: rpc.Write, AnyRole: true, Summary: "Wait for a run, or fetch the result of an old one"}
)

func (s *Server) serveAgent() {
	AgentRun.Serve(s.Methods, func(ctx context.Context, caller rpc.Caller, p RunParams) (turn.Result, error) {
		req := newRequest(caller, p.IdempotencyKey, s.parseKey(p.Session, p.Agent), p.Message)
		if err := cmp.Or(p.choices(req), s.setProject(req, p.Project)); err != nil {
			return turn.Result{}, turn.Notice(err.Error())
		}
		return s.run(ctx, caller, req, p.Style)
	})
	AgentWait.Serve(s.Methods, s.wait)
}

func (s *Server) setProject(req *turn.Request, dir string) error {
	if dir == "" {
		return nil
	}
	req.Project = paths.Resolve(filepath.Clean(dir))
	switch info, err := os.Stat(req.Project); {
	case req.Role != turn.Owner:
		return errors.New("only an owner can name a project")
	case s.Folders == nil:
		return errors.New("a project needs files on disk, and agents.backend keeps them in the database")
	case !filepath.IsAbs(dir) || err != nil || !info.IsDir():
		return fmt.Errorf("there is no folder %s on the gateway's machine; give the project's whole path", dir)
	}
	return s.Folders.Check(req.Project)
}

func (s *Server) run(ctx context.Context, caller rpc.Caller, req *turn.Request, style Style) (turn.Result, error) {
	var observe func(turn.Event)
	if style.Stream || caller.Streaming {
		observe = caller.Notify
		if observe == nil {
			return turn.Result{}, turn.Notice("To stream over HTTP, send the header `Accept: application/x-ndjson`.")
		}
	}
	if style.Wait != nil && !*style.Wait {
		req.Awaited = false
		if err := s.submit(ctx, caller, req, nil); err != nil {
			return turn.Result{}, err
		}
		return s.db().Result(req.Run())
	}
	limit := time.Duration(-1)
	if style.TimeoutMs > 0 {
		limit = duration(style.TimeoutMs)
	}
	return s.follow(ctx, req.Run(), limit, func() error { return s.submit(ctx, caller, req, nil) }, observe)
}

// follow waits for a run, without end if limit is negative.
func (s *Server) follow(ctx context.Context, run turn.RunID, limit time.Duration, start func() error, observe func(turn.Event)) (turn.Result, error) {
	const errTimedOut = turn.Notice("timed out")
	if limit >= 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errTimedOut)
		defer cancel()
	}
	result, err := s.Dispatcher.Follow(ctx, run, start, observe)
	if errors.Is(err, errTimedOut) {
		result.Status, err = TimedOut, nil
	}
	return result, err
}

func duration(ms int) time.Duration { return time.Duration(min(max(ms, 0), 1<<31)) * time.Millisecond }

// submit makes a request durable. A command in it needs the scope that its method would.
func (s *Server) submit(ctx context.Context, caller rpc.Caller, req *turn.Request, interim any) (err error) {
	switch name := s.Intake.Commands.OwnerCommand(req.Text); {
	case name == "" || caller.Role != turn.Owner:
		// The command itself refuses anyone but an owner.
	case name == "approve" || name == "deny" || name == "approvals":
		err = caller.Need(rpc.Approvals)
	default:
		err = caller.Need(rpc.Admin)
	}
	if err != nil {
		return err
	}
	err = s.accept(ctx, req)
	if err == nil && caller.Socket != nil {
		caller.Socket.Accepted(interim)
	}
	return err
}

func (s *Server) wait(ctx context.Context, caller rpc.Caller, p WaitParams) (w WaitResult, err error) {
	w.Name = cmp.Or(p.Run, p.RunSnake)
	known, err := s.findRun(caller, w.Name)
	if err != nil {
		return w, err
	}
	if w.Result, err = s.follow(ctx, known.Run, duration(*cmp.Or(p.TimeoutMs, p.TimeoutMsSnake, new(30_000))), func() error { return nil }, nil); err == nil {
		w.Started, w.Ended, err = s.db().RunTimes(known.Run)
	}
	return w, err
}

// findRun knows a run by its id, or by the idempotency key that the caller gave it.
func (s *Server) findRun(caller rpc.Caller, name string) (turn.Result, error) {
	result, err := s.db().Result(newRequest(caller, name, "", "").Run())
	if errors.Is(err, store.ErrNotFound) {
		result, err = s.db().Result(turn.RunID(name))
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && !s.Sees(caller, result.Session) {
		return turn.Result{}, turn.Notice(fmt.Sprintf("There is no run %q. Give the id that its call returned.", name))
	}
	return result, err
}

func (p RunParams) choices(req *turn.Request) error {
	req.Model, req.Think, req.Schema = p.Model, p.Think, p.Schema
	req.Terminal, req.Browser = p.Terminal && req.Role == turn.Owner, p.Browser
	if p.Untrusted {
		req.MarkForeign("text that was piped in or passed on")
	}
	if p.Steer {
		req.Queued = turn.Steer
	}
	for i, url := range p.Images {
		image, err := llm.ParseImageURL(url)
		if err != nil {
			return fmt.Errorf("images[%d]: %w", i, err)
		}
		req.Images = append(req.Images, image)
	}
	for i, file := range p.Files {
		attachment, err := file.attachment()
		if err != nil {
			return fmt.Errorf("files[%d]: %w", i, err)
		}
		req.Attachments = append(req.Attachments, attachment)
	}
	if p.Schema != nil && p.Schema.Kind() != '{' {
		return errors.New("schema must be a JSON Schema object")
	}
	_, err := llm.ParseLevel(p.Think)
	return err
}

func newRequest(caller rpc.Caller, idempotencyKey string, session turn.SessionKey, text string) *turn.Request {
	req := turn.NewRequest(caller.Authority(session), turn.FromUser, fmt.Sprintf("api:%q:%s", caller.ID, cmp.Or(idempotencyKey, rand.Text())), text)
	req.Awaited = true
	return req
}
