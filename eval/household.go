package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

const (
	owner int64 = 1001
	// zoneName is not UTC, so that a time in the wrong zone shows.
	zoneName = "Europe/Berlin"
)

// The ways in which a message can go unanswered. They fail the job, and not the run.
var (
	errTooSlow  = errors.New("it did not answer in time")
	errApproval = errors.New("it asked for an approval")
)

// A household is a new home folder with a running gateway, whose owner writes from Telegram.
type household struct {
	dir      string
	telegram *faketelegram.Server
	api      *httptest.Server
	process  *exec.Cmd
	exited   chan struct{}
	client   *rpc.Client
}

func (h *household) workspace() string { return filepath.Join(h.dir, "workspace") }

// startHousehold starts a gateway in dir. If tool is set, the model is offered nothing else.
func startHousehold(ctx context.Context, binary string, m model, dir, tool string) (*household, error) {
	h := &household{dir: dir, telegram: &faketelegram.Server{}, exited: make(chan struct{})}
	h.api = httptest.NewServer(h.telegram)
	if err := h.configure(m, tool); err != nil {
		h.api.Close()
		return nil, err
	}
	var log strings.Builder
	h.process = exec.Command(binary, "gateway")
	h.process.Env, h.process.Stderr = append([]string{"CHELA_HOME=" + dir}, m.environ...), &log
	if err := h.process.Start(); err != nil {
		h.api.Close()
		return nil, err
	}
	go func() {
		_ = h.process.Wait() // It ends by being killed, or else the log has the cause.
		close(h.exited)
	}()
	err := h.await(ctx, time.Minute, func() (bool, error) {
		holder, _ := home.FindHolder(dir) // There is none until the gateway serves.
		h.client = &rpc.Client{URL: holder.URL, Token: holder.Token, HTTP: http.DefaultClient}
		return holder.PID == h.process.Process.Pid, nil
	})
	if err == nil && tool != "" {
		err = h.emptyInstructions()
	}
	if err != nil {
		h.stop()
		return nil, fmt.Errorf("start the gateway: %w\n%s", err, &log)
	}
	return h, nil
}

func (h *household) configure(m model, tool string) error {
	providers, err := json.Marshal(m.providers, json.OmitZeroStructFields(true))
	if err != nil {
		return err
	}
	entries, err := json.Marshal(m.entries, json.OmitZeroStructFields(true))
	if err != nil {
		return err
	}
	// No job needs the web. A search is still offered, as a wrong choice to make, and goes nowhere.
	tools := fmt.Sprintf(`tools: { deny: ["web_fetch", "browser"], web: { search: { provider: "searxng", fallback: false, searxng: { baseUrl: %q } } } }`, h.api.URL)
	var think, plan string
	if m.relay != nil {
		plan = fmt.Sprintf("chatgpt: { authUrl: %q, apiUrl: %[1]q }", m.relay.URL)
	}
	if m.think != "" {
		think = fmt.Sprintf("thinkingDefault: %q", m.think)
	}
	if tool != "" {
		tools = fmt.Sprintf(`tools: { allow: [%q] }, skills: { allowBundled: ["none"] }`, tool)
	}
	text := fmt.Sprintf(`{
  gateway: { port: 0 },
  models: { providers: %s, %s },
  agents: { defaults: { model: %q, models: %s, userTimezone: %q, %s } },
  channels: { telegram: { botToken: %q, apiRoot: %q, streaming: "off", userRoles: { "%d": "owner" } } },
  %s
}`, providers, plan, m.ref, entries, zoneName, think, faketelegram.Token, h.api.URL, owner, tools)
	if err := errors.Join(os.RemoveAll(h.dir), os.MkdirAll(h.dir, 0o700)); err != nil {
		return err
	}
	if m.relay != nil {
		if err := h.signIn(m.relay); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(h.dir, "chela.json"), []byte(text), 0o600)
}

// signIn stores a sign-in to ChatGPT that is good only at the relay, and never expires.
func (h *household) signIn(r *relay) error {
	text := fmt.Sprintf(`{"authUrl": %q, "apiUrl": %[1]q, "tokens": {"access": %q, "refresh": %[2]q, "expiry": "2200-01-01T00:00:00Z"}}`, r.URL, r.password)
	return os.WriteFile(filepath.Join(h.dir, chatgpt.FileName), []byte(text), 0o600)
}

func (h *household) emptyInstructions() error {
	files, err := filepath.Glob(filepath.Join(h.workspace(), "*.md"))
	for _, file := range files {
		err = errors.Join(err, os.WriteFile(file, nil, 0o600))
	}
	return err
}

func (h *household) stop() {
	_ = h.process.Process.Kill() // It may have ended already.
	<-h.exited
	h.api.CloseClientConnections()
	h.api.Close()
}

// say sends a message as the owner, and waits until all that follows from it has arrived.
func (h *household) say(ctx context.Context, text string, timeout time.Duration) error {
	h.telegram.Say(owner, text)
	return h.await(ctx, timeout, func() (bool, error) {
		if h.telegram.Unconfirmed() > 0 {
			return false, nil
		}
		open, err := approval.ListMethod.Call(ctx, h.client, rpc.None{})
		if err != nil {
			return false, err
		} else if len(open) > 0 {
			return false, errApproval
		}
		status, err := monitor.StatusMethod.Call(ctx, h.client, rpc.None{})
		return status.OpenTurns == 0 && status.Outbox.Waiting == 0, err
	})
}

// await polls slowly, since a local model wants every core.
func (h *household) await(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		select {
		case <-h.exited:
			return errors.New("the gateway ended")
		default:
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := backoff.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
	return errTooSlow
}
