package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// outlast begins a fault while the model is thinking, and checks that nothing is
// acknowledged during it, and that nothing is lost.
func outlast(t *testing.T, in *install, complaint string, begin func() (end func())) {
	asked, answer := make(chan struct{}), make(chan struct{})
	in.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		if fakemodel.Unstamped(r.Last().Text) == "before" {
			// This panics if the model is asked a second time.
			close(asked)
			<-answer
		}
		return fakemodel.Echo(r)
	})
	in.telegram.Say(owner, "before")
	<-asked
	in.await("the message to be confirmed", func() bool { return in.telegram.Unconfirmed() == 0 })
	end := begin()
	close(answer)
	in.telegram.Say(owner, "during")
	require.Contains(t, in.fail("agent", "hello"), complaint)
	require.Contains(t, in.run("status"), complaint)
	health, _, err := in.try("health")
	require.Error(t, err)
	require.Contains(t, health, "in the last minute, Chela could not write")
	require.Equal(t, 1, in.telegram.Unconfirmed())
	require.Empty(t, in.telegram.Sent(owner))

	end()
	require.Equal(t, []string{"echo: before", "echo: during"}, in.replies(owner, 2))
	require.NoError(t, store.Verify(filepath.Join(in.home, store.FileName)))
}

func TestADiskThatTakesNoMoreLosesNothing(t *testing.T) {
	in := newInstall(t, "")
	pid := in.gateway().Process.Pid
	outlast(t, in, "free some space", func() func() {
		var old unix.Rlimit
		require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &old))
		require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: old.Max}, nil))
		return func() { require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &old, nil)) }
	})
}

func TestADiskWithRoomForAClaimButNotForTheAnswerAsksTheModelOnce(t *testing.T) {
	in := newInstall(t, "")
	pid := in.gateway().Process.Pid
	log, err := os.Stat(filepath.Join(in.home, store.FileName+"-wal"))
	require.NoError(t, err)
	var old unix.Rlimit
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &old))
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(log.Size()) + 120_000, Max: old.Max}, nil))
	in.model.Script(fakemodel.Call("write", `{"path": "long.txt", "content": "`+strings.Repeat("word ", 30_000)+`"}`), fakemodel.Say("Written."))
	in.telegram.Say(owner, "write at length")
	in.await("the disk to refuse the call", func() bool { return strings.Contains(in.run("status"), "free some space") })

	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &old, nil))
	require.Equal(t, []string{"Written."}, in.replies(owner, 1))
	require.Len(t, in.read("workspace/long.txt"), 150_000)
	require.Regexp(t, `"calls": ?2\b`, in.run("usage", "--json"))
}

func TestALockedDatabaseLosesNothing(t *testing.T) {
	in := newInstall(t, "")
	in.gateway()
	outlast(t, in, "another program has locked chela.db", func() func() {
		db, err := sql.Open("sqlite", filepath.Join(in.home, store.FileName)+"?_txlock=immediate&_pragma=busy_timeout(30000)")
		require.NoError(t, err)
		tx, err := db.Begin()
		require.NoError(t, err)
		return func() {
			require.NoError(t, tx.Rollback())
			require.NoError(t, db.Close())
		}
	})
}

func TestADamagedDatabaseIsNamedKeptAndRestored(t *testing.T) {
	in := newInstall(t, "")
	in.run("agent", "remember me")
	backup := filepath.Join(t.TempDir(), "backup.tar.gz")
	in.run("backup", backup)
	whole := in.read(store.FileName)
	for _, damaged := range []string{"not a database, but long enough", whole[:len(whole)/2], whole[:4096] + strings.Repeat("x", len(whole)-4096)} {
		in.write(store.FileName, damaged)
		require.Regexp(t, "chela.db is damaged.*chela restore --force", in.fail("gateway"))
		stdout, _, _ := in.try("doctor")
		require.Contains(t, stdout, "chela restore --force")
		require.True(t, damaged == in.read(store.FileName), "the file was changed")
	}
	in.run("restore", "--force", backup)
	kept, _ := filepath.Glob(filepath.Join(in.home, "before-restore-*", store.FileName))
	require.Len(t, kept, 1)
	require.Equal(t, "echo: hi\n", in.run("agent", "hi"))
	require.Contains(t, in.model.LastRequest().Messages[0].Text, "remember me")
}
