package e2e

import (
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// A terminal is chela on a pseudo-terminal.
type terminal struct {
	*exec.Cmd
	in   *install
	keys *os.File

	mu     sync.Mutex
	screen string
	seen   int
}

func (in *install) terminal(args ...string) *terminal { return in.onTerminal(in.command(args...)) }

func (in *install) onTerminal(cmd *exec.Cmd) *terminal {
	if cmd.Dir == "" {
		// In this repository, the chat would first ask whether to work here.
		cmd.Dir = in.t.TempDir()
	}
	term := &terminal{Cmd: cmd, in: in}
	var err error
	term.keys, err = pty.StartWithSize(term.Cmd, &pty.Winsize{Cols: 200, Rows: 50})
	require.NoError(in.t, err)
	in.t.Cleanup(func() { term.keys.Close() })
	go func() { _, _ = term.keys.WriteTo(term) }()
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen += string(p)
	return len(p), nil
}

// expect waits for text to appear after what was last expected, and returns the screen.
func (term *terminal) expect(text string) (screen string) {
	term.in.t.Helper()
	term.in.await(text, func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		i := strings.Index(term.screen[term.seen:], text)
		screen = term.screen
		if i >= 0 {
			term.seen += i + len(text)
		}
		return i >= 0
	})
	return screen
}

// answer waits for a prompt and types keys.
func (term *terminal) answer(prompt, keys string) {
	term.in.t.Helper()
	term.expect(prompt)
	_, err := term.keys.WriteString(keys)
	require.NoError(term.in.t, err)
}

func TestTheChatEditsRecallsPastesAndStops(t *testing.T) {
	in := newInstall(t, "")
	term := in.terminal()
	term.answer("> ", "helo\x1b[Dl\r")
	term.expect("echo: hello")
	term.answer("> ", "\x1b[A again\r")
	term.expect("echo: hello again")
	term.answer("> ", "see: \x1b[200~one\rtwo\x1b[201~\r")
	term.expect("echo: see: one\r\ntwo")

	in.model.Script(fakemodel.Exec("echo up > started; sleep 600"))
	term.answer("> ", "hang\r")
	in.await("the command to start", func() bool { return in.read("workspace/started") != "" })
	term.answer("", "\x03")
	term.expect("Stopped.")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())
}

func TestTheChatServesChannelsQuietlyThoughItsPortIsTaken(t *testing.T) {
	in := newInstall(t, "")
	taken, err := url.Parse(in.modelURL)
	require.NoError(t, err)
	in.env = append(in.env, "CHELA__GATEWAY__PORT="+taken.Port())
	term := in.terminal()
	term.expect("is taken")
	require.NotContains(t, term.expect("> "), "level=")
	require.Contains(t, in.read("chat.log"), "the gateway is running")

	in.telegram.Say(owner, "hi")
	require.Equal(t, []string{"echo: hi"}, in.replies(owner, 1))
	require.NoError(t, term.Process.Signal(syscall.SIGTERM))
	require.NoError(t, term.Wait())
	require.Empty(t, in.read("running.json"))
}

func TestAgentDoesNotWaitForAnIdleTerminal(t *testing.T) {
	term := newInstall(t, "").terminal("agent", "hi")
	term.expect("echo: hi")
	require.NoError(t, term.Wait())
}

func TestOnboardingHidesTheToken(t *testing.T) {
	in := firstRun(t).withKey()
	in.env = append(in.env, "CHELA__CHANNELS__TELEGRAM__API_ROOT="+in.telegramURL)
	term := in.terminal("onboard")
	term.answer("Enter skips): ", "\x1b[200~"+faketelegram.Token+"\x1b[201~\r")
	term.answer("code instead): ", "\r")
	require.NotContains(t, term.expect("pairing approve telegram CODE --role owner"), faketelegram.Token)
	require.NoError(t, term.Wait())
	require.Contains(t, in.read(".env"), faketelegram.Token)
}

func TestTheChatStylesCompletesAndRemembers(t *testing.T) {
	in := newInstall(t, "")
	term := in.terminal()
	term.answer("> ", "**one**\\\rtwo\r")
	term.expect("echo: \x1b[1mone\x1b[22m\r\ntwo")
	term.answer("> ", "/st\t")
	term.answer("/start  /stop  /status", "at\t\r")
	term.expect("Your role: owner")
	term.answer("> ", "a **secret**\r")
	term.expect("echo: a ")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())

	in.env = append(in.env, "NO_COLOR=1")
	term = in.terminal()
	term.answer("> ", "\x1b[A\r")
	term.expect("echo: a **secret**")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())
}

func TestHelpIsGroupedAndExitCodesTellFailuresApart(t *testing.T) {
	in := newInstall(t, "")
	help := in.run("--help")
	require.Regexp(t, `(?s)Examples:.*Talk:.*Set up:.*Control:.*Run:.*Additional Commands:\n  completion .*\n  help .*\n\n`, help)
	require.Contains(t, in.run("completion", "zsh"), "#compdef chela")
	require.Contains(t, in.run("__complete", "cr"), "cron")
	in.model.Script(fakemodel.Fail(401, "bad key"))
	for args, want := range map[string]int{"cron nonsense": 2, "status --nonsense": 2, "cron remove none": 1, "agent hello": 3} {
		cmd := in.command(strings.Fields(args)...)
		require.Error(t, cmd.Run())
		require.Equal(t, want, cmd.ProcessState.ExitCode(), args)
	}
}
