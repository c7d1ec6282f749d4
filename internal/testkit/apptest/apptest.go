// Package apptest runs a whole Chela in a test: real database, real sandbox, the
// shared fakes on a network in memory, and a fake clock.
package apptest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/automation/script"
	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/memnet"
	"github.com/chela-agent/chela/internal/testkit/services"
	"github.com/chela-agent/chela/internal/turn"
)

// The test binary runs as its own children, as chela.Init has a program do.
func init() {
	reexec.Dispatch(append(sandbox.Roles(), script.Role)...)
}

// The Telegram users that the base config knows, and one that it does not.
const (
	Owner    int64 = 1001
	Member   int64 = 1002
	Stranger int64 = 1003
)

// The gateway's address and token in the base config.
const (
	URL   = "http://127.0.0.1:18789"
	Token = "test-gateway-token-0123456789"
)

const (
	modelAddress    = "127.0.0.1:9001"
	telegramAddress = "127.0.0.1:9002"
	// ModelURL is the fake model's base URL.
	ModelURL = "http://" + modelAddress + "/v1"
)

// untidy takes the fake clock to an instant with nanoseconds, as the real one has.
const untidy = 123_456_789 * time.Nanosecond

// baseConfig has learning wait a year, so that a test which lets time pass gets no call that it has not scripted.
const baseConfig = `{
  gateway: { auth: { token: "` + Token + `" } },
  models: { providers: { fake: { baseUrl: "` + ModelURL + `", apiKey: "` + fakemodel.Key + `" } } },
  agents: { defaults: { model: "fake/one", userTimezone: "UTC", learning: { quietMinutes: 525600 } } },
  channels: { telegram: {
    botToken: "` + faketelegram.Token + `", apiRoot: "http://` + telegramAddress + `",
    userRoles: { "1001": "owner", "1002": "member" }, streaming: "off",
  } },
}`

// A Chela is a gateway under test, with the services around it.
type Chela struct {
	Home, Workspace string
	Net             *memnet.Network
	Model           *fakemodel.Server
	Telegram        *faketelegram.Server
	// Env is the gateway's environment at its next start.
	Env []string
	// Extras are added to it at its next start.
	Extras app.Extras

	t            *testing.T
	app          *app.App
	postgres     bool
	stopTelegram func()
	log          logBuffer
}

// Run starts a gateway and calls test, all on a fake clock. settings are JSON5
// members laid over the base config, such as `tools: { maxResultBytes: 2000 }`.
// The test fails if the fake model had to refuse a request.
func Run(t *testing.T, settings string, test func(*testing.T, *Chela)) {
	t.Helper()
	t.Parallel()
	dsn := services.SuiteDSN(t)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(untidy)
		c := &Chela{t: t, Home: t.TempDir(), Net: &memnet.Network{}, Model: &fakemodel.Server{}, Telegram: &faketelegram.Server{}}
		c.Workspace = filepath.Join(c.Home, "workspace")
		c.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
		c.postgres = dsn != ""
		if c.postgres {
			c.Env = append(c.Env, "CHELA__CHECKPOINTER__BACKEND=postgres", "CHELA__CHECKPOINTER__POSTGRES__DSN="+dsn)
		}
		c.write(filepath.Join(c.Home, "base.json"), baseConfig)
		c.Configure(settings)
		defer c.Net.Serve(modelAddress, c.Model)()
		c.TelegramUp()
		defer c.TelegramDown()
		c.Start()
		defer func() {
			c.stop(true)
			if t.Failed() {
				t.Log("the gateway's log:\n" + c.Log())
			}
		}()
		test(t, c)
		require.Empty(t, c.Model.Refusals())
	})
}

// Configure replaces the settings that the next start reads.
func (c *Chela) Configure(settings string) {
	c.write(filepath.Join(c.Home, config.FileName), `{ $include: "base.json", `+settings+` }`)
}

// Start starts the gateway and waits until it is at rest.
func (c *Chela) Start() {
	c.t.Helper()
	settings, err := config.Load(c.Home, c.Env)
	require.NoError(c.t, err)
	lock, err := home.Acquire(c.Home)
	require.NoError(c.t, err)
	load := func() (*config.Config, error) { return config.Load(c.Home, c.Env) }
	started, err := app.Start(lock, app.Options{Config: settings, Load: load, Log: &c.log, Serve: true, Alone: true, Network: c.Net, Extras: c.Extras})
	require.NoError(c.t, err)
	c.app = started
	synctest.Wait()
}

// Reconfigure changes the settings of the running gateway.
func (c *Chela) Reconfigure(settings string) error {
	c.Configure(settings)
	defer synctest.Wait()
	return c.app.Reload()
}

// Stop shuts the gateway down cleanly.
func (c *Chela) Stop() { c.stop(false) }

func (c *Chela) stop(hurry bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if hurry {
		cancel()
	}
	c.app.Close(ctx)
}

// Restart stops the gateway cleanly and starts it again.
func (c *Chela) Restart() {
	c.t.Helper()
	c.Stop()
	c.Start()
}

// Kill leaves the database as kill -9 would at this moment: whatever the shutdown
// writes is thrown away.
func (c *Chela) Kill() {
	c.t.Helper()
	c.NeedSQLite()
	synctest.Wait()
	saved := map[string][]byte{}
	for _, name := range []string{"chela.db", "chela.db-wal"} {
		data, err := os.ReadFile(filepath.Join(c.Home, name))
		if !errors.Is(err, fs.ErrNotExist) {
			require.NoError(c.t, err)
			saved[name] = data
		}
	}
	c.stop(true)
	for name, data := range saved {
		c.write(filepath.Join(c.Home, name), string(data))
	}
}

// NeedSQLite ends a test that touches the database's file, when the suite runs on Postgres.
func (c *Chela) NeedSQLite() {
	if c.postgres {
		c.t.Skip("this needs the database to be a file")
	}
}

// TelegramDown makes Telegram refuse connections.
func (c *Chela) TelegramDown() { c.stopTelegram() }

// TelegramUp undoes [Chela.TelegramDown].
func (c *Chela) TelegramUp() { c.stopTelegram = c.Net.Serve(telegramAddress, c.Telegram) }

// Client returns a client of the gateway with the owner's token.
func (c *Chela) Client() *rpc.Client {
	return &rpc.Client{URL: URL, Token: Token, HTTP: c.Net.Client()}
}

// Call calls a method as the owner, and fails the test if it fails.
func Call[Params, Result any](c *Chela, method rpc.Method[Params, Result], params Params) Result {
	c.t.Helper()
	result, err := method.Call(c.t.Context(), c.Client(), params)
	require.NoError(c.t, err)
	return result
}

// Ask sends the owner's main session a message over the API.
func (c *Chela) Ask(text string) turn.Result {
	c.t.Helper()
	return Call(c, gateway.AgentRun, gateway.RunParams{Message: text})
}

// Chat sends a Telegram message and returns the replies that it brings, joined by
// newlines. It gives the first of them ten minutes.
func (c *Chela) Chat(user int64, text string) string {
	before := len(c.Telegram.Sent(user))
	c.Telegram.Say(user, text)
	c.Telegram.Await(user, before+1, 10*time.Minute)
	synctest.Wait()
	return strings.Join(c.Received(user)[before:], "\n")
}

// Received returns the text of all that a Telegram user has received.
func (c *Chela) Received(user int64) []string { return faketelegram.Texts(c.Telegram.Sent(user)) }

// Pass lets time pass on the fake clock, and waits until the gateway is at rest.
func (c *Chela) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// WriteFile writes a file in the workspace.
func (c *Chela) WriteFile(name, content string) { c.write(filepath.Join(c.Workspace, name), content) }

// ReadFile returns a file of the workspace, or "" if there is none.
func (c *Chela) ReadFile(name string) string {
	data, err := os.ReadFile(filepath.Join(c.Workspace, name))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(c.t, err)
	}
	return string(data)
}

func (c *Chela) write(path, content string) {
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(c.t, os.WriteFile(path, []byte(content), 0o600))
}

// Forget drops what the fakes and the log have recorded.
func (c *Chela) Forget() {
	c.Model.Forget()
	c.Telegram.Forget()
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	c.log.text.Reset()
}

// Log returns all that the gateway has logged.
func (c *Chela) Log() string {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return c.log.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
