package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestALiveBackupRestoresElsewhere(t *testing.T) {
	outside := t.TempDir()
	in := newInstall(t, fmt.Sprintf(`agents: { list: [{ id: "main" }, { id: "far", workspace: %q }] }`, outside))
	gateway := in.gateway()
	in.model.Script(fakemodel.Say("Noted."))
	in.run("agent", "The code word is heron.")
	in.write("workspace/notes/a.md", "kept")
	require.NoError(t, os.WriteFile(filepath.Join(outside, "far.md"), []byte("far"), 0o600))

	// A turn is open while the backup is made.
	asked, release := make(chan struct{}), make(chan struct{})
	in.model.Respond(func(fakemodel.Request) fakemodel.Reply {
		close(asked)
		<-release
		return fakemodel.Say("Done.")
	})
	in.telegram.Say(owner, "Pay the bill.")
	<-asked
	file := strings.TrimSpace(in.run("backup"))
	close(release)
	in.replies(owner, 1)
	require.Contains(t, in.fail("restore", file), "a gateway is running")
	gateway.kill()
	require.Contains(t, in.fail("restore", file), "--force")

	data, err := os.ReadFile(file)
	require.NoError(t, err)
	in.write("cut.tar.gz", string(data[:len(data)-5]))
	require.Contains(t, in.fail("restore", "--force", filepath.Join(in.home, "cut.tar.gz")), "cut short")
	require.Contains(t, in.fail("restore", "--force", filepath.Join(in.home, "chela.json")), "not a file that `chela backup` made")
	require.Contains(t, in.run("restore", "--force", file), "What was there is now in")
	aside, err := filepath.Glob(filepath.Join(in.home, "before-restore-*", "cut.tar.gz"))
	require.NoError(t, err)
	require.Len(t, aside, 1)

	in.home = filepath.Join(t.TempDir(), "elsewhere")
	in.env = append(in.env, "CHELA_HOME="+in.home)
	require.Regexp(t, `(?s)stopped: 1.*The workspace of far was`, in.run("restore", file))
	require.Equal(t, "kept", in.read("workspace/notes/a.md"))
	far, err := filepath.Glob(filepath.Join(in.home, "workspaces-*", "far", "far.md"))
	require.NoError(t, err)
	require.Len(t, far, 1)

	before := len(in.model.Requests())
	in.model.Respond(fakemodel.Echo)
	in.gateway()
	in.await("the open turn to end", func() bool { return strings.Contains(in.run("status"), " 0 open") })
	in.run("agent", "Which word?")
	require.Len(t, in.model.Requests(), before+1)
	require.Contains(t, fmt.Sprint(in.model.LastRequest().Messages), "heron")
}

func TestHealthLogsAndDoctorFollowAGateway(t *testing.T) {
	in := newInstall(t, `logging: { maxFileBytes: 1000 }`)
	require.Contains(t, in.fail("health"), "not healthy")
	follow := in.command("logs", "-f")
	out, err := follow.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follow.Start())
	defer func() { _, _ = follow.Process.Kill(), follow.Wait() }()
	defer time.AfterFunc(waitTimeout, func() { _ = follow.Process.Kill() }).Stop()
	lines := bufio.NewScanner(out)
	awaitLine := func(part string) {
		for found := false; !found; found = strings.Contains(lines.Text(), part) {
			require.True(t, lines.Scan(), part)
		}
	}

	gateway := in.gateway()
	awaitLine("INFO the gateway is running url=")
	require.Equal(t, "ok\n", in.run("health"))
	for id := range int64(12) {
		in.telegram.Say(5000+id, "hello")
	}
	for id := range 12 {
		awaitLine(fmt.Sprintf("sender=%d", 5000+id))
	}
	require.Regexp(t, `Dropped .* telegram:5011, ignored: the sender 5011 is not paired`, in.run("status"))

	gateway.kill()
	require.Contains(t, in.fail("health"), "not healthy")
	require.NoError(t, os.Chmod(filepath.Join(in.home, "chela.json"), 0o644))
	require.Regexp(t, `(?s)Fixed: \S+chela.json is open to other users.*without a clean stop`, in.run("doctor", "--fix"))
	info, err := os.Stat(filepath.Join(in.home, "chela.json"))
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
}
