package e2e

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestABackupTakesANameThatIsNotUTF8AndNamesWhatItCannotTake(t *testing.T) {
	in := newInstall(t, "")
	in.write("workspace/caf\xe9/men\xfa.txt", "soup")
	require.NoError(t, syscall.Mkfifo(filepath.Join(in.workspace, "tap"), 0o600))
	file, remarks, err := in.try("backup")
	require.NoError(t, err, remarks)
	require.Contains(t, remarks, "workspace/tap: it is a pipe")

	in.home = filepath.Join(t.TempDir(), "elsewhere")
	in.env = append(in.env, "CHELA_HOME="+in.home)
	require.Contains(t, in.run("restore", strings.TrimSpace(file)), "workspace/tap: it is a pipe")
	require.Equal(t, "soup", in.read("workspace/caf\xe9/men\xfa.txt"))
}

func TestDoctorAndHealthFailOnADamagedRow(t *testing.T) {
	in := newInstall(t, "")
	in.run("cron", "add", "--at", "2h", "--remind", "tea")
	in.run("doctor")
	db, err := sql.Open("sqlite", filepath.Join(in.home, "chela.db"))
	require.NoError(t, err)
	_, err = db.Exec(`UPDATE jobs SET body = substr(body, 1, 20)`)
	require.NoError(t, err)
	require.NoError(t, db.Close())

	check := func(args ...string) {
		stdout, stderr, err := in.try(args...)
		require.Error(t, err, stdout)
		require.Contains(t, stdout, "chela cron remove", stderr)
	}
	check("doctor")
	in.gateway()
	check("doctor", "--json")
	check("health")
}

func TestHealthFailsWhenNoModelOfAnAgentCanBeUsed(t *testing.T) {
	in := newInstall(t, `agents: { list: [
	  { id: "main", model: { primary: "anthropic/claude-sonnet-4-5", fallbacks: ["fake/one"] } },
	  { id: "keyless", model: { primary: "anthropic/claude-sonnet-4-5", fallbacks: [] } },
	] }`)
	in.gateway()
	stdout, _, err := in.try("health")
	require.Error(t, err, stdout)
	require.Contains(t, stdout, "the agent keyless has no model that can be used")
	require.NotContains(t, stdout, "the agent main")
}

func TestChelaAsACommandChangesTheRealHomeOrSaysThatItCannot(t *testing.T) {
	in := newInstall(t, fmt.Sprintf(`tools: { exec: { folders: { read: [%q] } } }`, filepath.Dir(binary)))
	moved := filepath.Join(t.TempDir(), "not-the-default")
	require.NoError(t, os.Rename(in.home, moved))
	in.home, in.env = moved, append(in.env, "CHELA_HOME="+moved)
	if strings.Contains(in.run("doctor"), "Sandbox level: none") {
		t.Skip("this host has no sandbox")
	}
	in.model.Respond(fakemodel.Echo)
	in.gateway()
	for _, args := range []string{"config set budget.dailyUsd 7", "cron add --at 2h --remind tea", "agents add other", "backup", "status"} {
		in.model.Script(fakemodel.Exec(binary + " " + args))
		require.Regexp(t, `(?s)runs in Chela's sandbox.*elevated.*exit status 1`, in.run("agent", "--session", strings.Fields(args)[0], "go"), args)
	}

	in.model.Script(fakemodel.Call("exec", fmt.Sprintf(`{"elevated":true,"command":"%s config set budget.dailyUsd 7"}`, binary)))
	term := in.terminal("agent", "go")
	term.answer("[n]o: ", "y\r")
	require.NoError(t, term.Wait())
	require.Equal(t, "7\n", in.run("config", "get", "budget.dailyUsd"))
}

func TestStopEndsBackgroundCommandsAndNewLeavesThem(t *testing.T) {
	in := newInstall(t, "")
	in.model.Respond(fakemodel.Echo)
	in.gateway()
	start := func(session string) {
		in.model.Script(fakemodel.Call("exec", `{"background":true,"command":"cat"}`))
		require.Contains(t, in.run("agent", "--session", session, "go"), "is running")
	}
	list := func(session string) string {
		in.model.Script(fakemodel.Call("tool_call", `{"name":"process","arguments":{"action":"list"}}`))
		return in.run("agent", "--session", session, "list")
	}
	start("main")
	start("other")
	in.run("agent", "/new")
	require.Contains(t, list("main"), "running for")

	require.Equal(t, "Stopped 1 background command.\n", in.run("agent", "/stop"))
	require.Equal(t, "Nothing is running.\n", in.run("agent", "/stop"))
	in.await("the command to end", func() bool { return strings.Contains(list("main"), "stopped by /stop") })
	require.Contains(t, list("other"), "running for")
	require.NotContains(t, fmt.Sprint(in.model.Requests()), "Tell the user what matters", "a stop starts no turn")
}

func TestTheChatShowsWhatArrivesBetweenTurns(t *testing.T) {
	for _, ownGateway := range []bool{true, false} {
		t.Run(fmt.Sprint("the chat is the gateway: ", ownGateway), func(t *testing.T) {
			in := newInstall(t, `channels: { telegram: { enabled: false } }`)
			in.model.Respond(fakemodel.Echo)
			if !ownGateway {
				in.gateway()
			}
			term := in.terminal()
			in.model.Script(fakemodel.Call("exec", `{"background":true,"command":"until [ -e go ]; do sleep 0.05; done"}`), fakemodel.Say("It has begun."), fakemodel.Say("The build is done."))
			term.answer("> ", "build\r")
			term.expect("It has begun.")
			term.answer("> ", "half a li")
			term.expect("half a li")

			in.write("workspace/go", "")
			term.expect("The build is done.")
			term.expect("> half a li")
			in.run("agent", "--session", "other", "not for this chat")
			in.run("cron", "add", "--at", "1s", "--remind", "Drink some tea.")
			term.expect("Drink some tea.")
			term.answer("> half a li", "ne\r")
			term.expect("echo: half a line")
			term.answer("> ", "bye\r")
			screen := term.expect("echo: bye")
			for _, once := range []string{"It has begun.", "The build is done.", "Drink some tea.", "echo: half a line"} {
				require.Equal(t, 1, strings.Count(screen, once), screen)
			}
			require.NotContains(t, screen, "not for this chat")
		})
	}
}

func TestAReminderSetInTheTerminalIsShownThereAsWellAsInTheChatApp(t *testing.T) {
	in := newInstall(t, "")
	in.model.Respond(fakemodel.Echo)
	in.gateway()
	term := in.terminal()
	term.answer("> ", "/cron remind 1s stretch\r")
	term.expect("⏰ stretch")
	in.await("the reminder to reach Telegram", func() bool { return strings.Contains(in.run("cron", "runs"), "delivered") })

	in.run("cron", "add", "--at", "1s", "--remind", "only there", "--channel", "telegram", "--to", fmt.Sprint(owner))
	in.await("the second reminder", func() bool { return strings.Count(in.run("cron", "runs"), "delivered") == 2 })
	term.answer("> ", "bye\r")
	screen := term.expect("echo: bye")
	require.Equal(t, 1, strings.Count(screen, "⏰ stretch"), screen)
	require.NotContains(t, screen, "only there")
}

func TestABackupToAMissingFolderIsRefused(t *testing.T) {
	in := newInstall(t, "")
	missing := filepath.Join(t.TempDir(), "usb")
	for _, target := range []string{missing + "/", missing + "/."} {
		_, stderr, err := in.try("backup", target)
		require.Error(t, err)
		require.Contains(t, stderr, "there is no folder "+target)
		require.NoFileExists(t, missing)
	}
}

func TestBudgetWithNoAmountShowsTheCaps(t *testing.T) {
	in := newInstall(t, "")
	in.run("budget", "20")
	require.Contains(t, in.run("budget"), "Today: $0.00 of $20.00\n")
}

func TestRestoreOpensAnEncryptedBackup(t *testing.T) {
	in := newInstall(t, "")
	in.write("workspace/a.md", "kept")
	require.Regexp(t, `Backup +none yet`, in.run("status"))
	plain, err := os.ReadFile(strings.TrimSpace(in.run("backup")))
	require.NoError(t, err)
	encrypt := func(to age.Recipient) string {
		var sealed bytes.Buffer
		out, err := age.Encrypt(&sealed, to)
		require.NoError(t, err)
		_, err = out.Write(plain)
		require.NoError(t, errors.Join(err, out.Close()))
		in.write("backups/copy.age", sealed.String())
		in.write("workspace/a.md", "spoilt")
		return filepath.Join(in.home, "backups/copy.age")
	}

	key, err := age.GenerateHybridIdentity()
	require.NoError(t, err)
	in.write("backups/key.txt", "# from age-keygen\r\n"+key.String()+"\r\n")
	file := encrypt(key.Recipient())
	require.Contains(t, in.fail("restore", "--force", file), "--identity")
	in.run("restore", "--force", "--identity", filepath.Join(in.home, "backups/key.txt"), file)
	require.Equal(t, "kept", in.read("workspace/a.md"))

	phrase, err := age.NewScryptRecipient("correct horse")
	require.NoError(t, err)
	phrase.SetWorkFactor(10)
	term := in.terminal("restore", "--force", encrypt(phrase))
	term.answer("passphrase: ", "wrong\r")
	term.expect("does not open it")
	require.Error(t, term.Wait())
	term = in.terminal("restore", "--force", file)
	term.answer("passphrase: ", "correct horse\r")
	require.NotContains(t, term.expect("Restored"), "horse")
	require.Equal(t, "kept", in.read("workspace/a.md"))
}

func TestNoCommandReadsABackup(t *testing.T) {
	in := newInstall(t, `agents: { defaults: { workspace: "~" } }, backup: { copy: { dir: "~/copies", withoutSecrets: true } }`)
	if strings.Contains(in.run("doctor"), "Sandbox level: none") {
		t.Skip("this host has no sandbox")
	}
	in.write("backups/a", "first-secret")
	in.write("../copies/b", "second-secret")
	in.write("../notes", "harmless")
	in.model.Respond(fakemodel.Echo)
	in.model.Script(fakemodel.Exec("cat notes .chela/backups/a copies/b"))
	result := in.run("agent", "go")
	require.Contains(t, result, "harmless")
	require.NotContains(t, result, "-secret")
}

func TestTheTerminalsQuestionEndsWhenItIsAnsweredElsewhere(t *testing.T) {
	in := newInstall(t, "")
	in.model.Respond(fakemodel.Echo)
	in.gateway()
	term := in.terminal()
	ask := func(n int) {
		term.expect("> ")
		in.model.Script(fakemodel.Call("exec", `{"elevated":true,"command":"until [ -e go ]; do sleep 0.05; done"}`))
		term.answer("", "go\r")
		term.expect("[n]o: ")
		in.replies(owner, n)
	}
	ask(1)
	term.answer("", "n\r")
	in.await("the copy to show the answer", func() bool { return strings.Contains(in.replies(owner, 1)[0], "Denied") })
	require.Empty(t, in.telegram.Sent(owner)[0].Buttons)

	ask(2)
	in.telegram.Press(owner, in.telegram.Sent(owner)[1].Buttons["Allow"])
	term.expect("Answered elsewhere. Allowed.")
	in.write("workspace/go", "")
	term.answer("> ", "hello\r")
	require.Equal(t, 1, strings.Count(term.expect("echo: hello"), "Answered elsewhere"))
}
