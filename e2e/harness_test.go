// Package e2e tests the real binary from the outside, as a user would run it.
package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

const (
	owner int64 = 1001
	// waitTimeout bounds a wait for something that should happen at once.
	waitTimeout = time.Minute
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "chela-e2e-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "chela")
	build := exec.Command("go", "build", "-tags", "goolm", "-o", binary, "../cmd/chela")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	code := 1
	if build.Run() == nil {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// An install is a home folder with a fake model and a fake Telegram beside it.
type install struct {
	t                     *testing.T
	binary                string
	home, workspace       string
	env                   []string
	model                 *fakemodel.Server
	telegram              *faketelegram.Server
	modelURL, telegramURL string
	// asUser, if set, names another user to run as.
	asUser *syscall.SysProcAttr
}

// emptyInstall has no config and no home folder yet.
func emptyInstall(t *testing.T) *install {
	t.Parallel()
	return bareInstall(t)
}

func bareInstall(t *testing.T) *install {
	user := t.TempDir()
	// The browser of a gateway that was killed writes to its profile for a moment longer.
	t.Cleanup(func() {
		require.Eventually(t, func() bool { return os.RemoveAll(filepath.Join(user, ".chela", "browser")) == nil }, waitTimeout, 5*time.Millisecond)
	})
	in := &install{t: t, binary: binary, home: filepath.Join(user, ".chela"), model: &fakemodel.Server{}, telegram: &faketelegram.Server{}}
	in.workspace = filepath.Join(in.home, "workspace")
	in.env = []string{"HOME=" + user, "PATH=" + os.Getenv("PATH")}
	in.modelURL, in.telegramURL = serve(t, in.model)+"/v1", serve(t, in.telegram)
	t.Cleanup(func() { require.Empty(t, in.model.Refusals()) })
	return in
}

// newInstall is set up for both fakes. settings are JSON5 members laid over that.
func newInstall(t *testing.T, settings string) *install {
	t.Parallel()
	return loneInstall(t, settings)
}

// loneInstall is for a test that needs the machine to itself.
func loneInstall(t *testing.T, settings string) *install {
	in := bareInstall(t)
	in.write("base.json", fmt.Sprintf(`{
	  gateway: { port: 0 },
	  models: { providers: { fake: { baseUrl: %q, apiKey: %q } } },
	  agents: { defaults: { model: "fake/one" } },
	  channels: { telegram: { botToken: %q, apiRoot: %q, streaming: "off", userRoles: { "%d": "owner" } } },
	}`, in.modelURL, fakemodel.Key, faketelegram.Token, in.telegramURL, owner))
	in.write("chela.json", `{ $include: "base.json", `+settings+` }`)
	return in
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// write writes a file in the home folder.
func (in *install) write(name, content string) {
	path := filepath.Join(in.home, name)
	require.NoError(in.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(in.t, os.WriteFile(path, []byte(content), 0o600))
}

// read returns a file of the home folder, or "" if there is none.
func (in *install) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(in.home, name))
	return string(data)
}

func (in *install) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(in.t.Context(), in.binary, args...)
	cmd.Env, cmd.SysProcAttr = in.env, in.asUser
	return cmd
}

// try runs chela to its end.
func (in *install) try(args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd := in.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Start(); err != nil {
		return "", "", err
	}
	// A question that nobody answers would otherwise hold up the whole suite.
	defer time.AfterFunc(5*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	err = cmd.Wait()
	return out.String(), errOut.String(), err
}

// run returns the output of a command that must succeed.
func (in *install) run(args ...string) string {
	in.t.Helper()
	stdout, stderr, err := in.try(args...)
	require.NoError(in.t, err, stderr)
	return stdout
}

// fail returns the complaint of a command that must fail.
func (in *install) fail(args ...string) string {
	in.t.Helper()
	stdout, stderr, err := in.try(args...)
	require.Error(in.t, err, stdout)
	return stderr
}

// A process is a running gateway.
type process struct {
	*exec.Cmd
	url string
}

// gateway starts a gateway and waits until it serves.
func (in *install) gateway() *process {
	in.t.Helper()
	p := in.launch()
	in.awaitServing(p)
	return p
}

func (in *install) launch() *process {
	p := &process{Cmd: in.command("gateway")}
	p.Stderr = in.t.Output()
	require.NoError(in.t, p.Start())
	in.t.Cleanup(p.kill)
	return p
}

func (in *install) awaitServing(p *process) {
	in.await("the gateway to start", func() bool {
		holder, _ := home.FindHolder(in.home)
		p.url = holder.URL
		return holder.PID == p.Process.Pid
	})
}

func (p *process) kill() { _, _ = p.Process.Kill(), p.Wait() }

// await polls for something that another process does.
func (in *install) await(what string, done func() bool) {
	in.t.Helper()
	require.Eventually(in.t, done, waitTimeout, 5*time.Millisecond, "waiting for "+what)
}

// replies waits until a Telegram user has n messages, and returns all that they have.
func (in *install) replies(user int64, n int) []string {
	return faketelegram.Texts(in.telegram.Await(user, n, waitTimeout))
}
