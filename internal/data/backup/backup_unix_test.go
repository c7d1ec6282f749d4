//go:build unix

package backup

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/provider/chatgpt"
)

func write(t *testing.T, file, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
}

// describe returns the mode and the content of all that dir holds.
func describe(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(file string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		content, _ := os.Readlink(file)
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			content = fmt.Sprint(string(data), info.ModTime().Unix())
		}
		all[strings.TrimPrefix(file, dir)] = fmt.Sprint(info.Mode(), " ", content)
		return nil
	}))
	return all
}

func roundTrip(t *testing.T, s Source) (Result, Restored, string) {
	made, err := Create(t.Context(), s, filepath.Join(t.TempDir(), "b.tar.gz"))
	require.NoError(t, err)
	to := t.TempDir()
	restored, err := Restore(t.Context(), made.File, to, false, nil)
	require.NoError(t, err)
	return made, restored, to
}

func TestEveryNameAndKindComesBackByteForByte(t *testing.T) {
	home := t.TempDir()
	dir := filepath.Join(home, "workspace")
	names := []string{"two\nlines", `back\slash`, " space ", "-dash", "e\u0301", "a:b*?", "...", "chela.db", "logs", strings.Repeat("long", 60)}
	if runtime.GOOS == "linux" {
		names = append(names, "caf\xe9", strings.Repeat("\xff", 200))
	}
	for _, name := range names {
		write(t, filepath.Join(dir, name, name), name)
		require.NoError(t, os.Symlink(name+"/"+name, filepath.Join(dir, name, "link")))
	}
	write(t, filepath.Join(home, "chela.db.notes"), "mine")
	write(t, filepath.Join(dir, "run.sh"), "true")
	write(t, filepath.Join(dir, "empty"), "")
	write(t, filepath.Join(dir, "large"), strings.Repeat("x", smallFile+1))
	require.NoError(t, os.Chmod(filepath.Join(dir, "run.sh"), 0o777))
	require.NoError(t, os.Chtimes(filepath.Join(dir, "empty"), time.Time{}, time.Unix(-86400, 0)))
	require.NoError(t, os.Link(filepath.Join(dir, "run.sh"), filepath.Join(dir, "hard")))
	require.NoError(t, os.Symlink("/nowhere/at/all", filepath.Join(dir, "dangling")))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bare"), 0o750))

	made, _, to := roundTrip(t, Source{Home: home})
	require.Zero(t, made.LeftOut)
	require.Equal(t, describe(t, dir), describe(t, filepath.Join(to, "workspace")))
	require.FileExists(t, filepath.Join(to, "chela.db.notes"))
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, os.Symlink("gone", filepath.Join(home, ".env")))
	for i := range 30 {
		require.NoError(t, syscall.Mkfifo(filepath.Join(home, fmt.Sprintf("pipe\n%02d", i)), 0o600))
	}
	made, restored, _ := roundTrip(t, Source{Home: home, Workspaces: map[string]string{"far": filepath.Join(t.TempDir(), "unmounted")}})
	require.Equal(t, 32, made.LeftOut.Count)
	require.Equal(t, []string{".env: it cannot be read (no such file or directory)"}, made.Lost.Examples)
	require.Equal(t, made.LeftOut, restored.LeftOut)
	require.Regexp(t, `(?s)"pipe\\n00": it is a pipe.*and 12 more`, restored.LeftOut.String())
	require.Empty(t, restored.Workspaces)
}

func TestAFileThatCannotBeReadCostsOnlyItself(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root reads every file")
	}
	home := t.TempDir()
	write(t, filepath.Join(home, "closed"), "a")
	write(t, filepath.Join(home, "open"), "b")
	require.NoError(t, os.Chmod(filepath.Join(home, "closed"), 0))
	made, _, to := roundTrip(t, Source{Home: home})
	require.Equal(t, []string{"closed: it cannot be read (permission denied)"}, made.Lost.Examples)
	require.FileExists(t, filepath.Join(to, "open"))
}

func TestNoBackupHoldsAnother(t *testing.T) {
	user := t.TempDir()
	home, copies := filepath.Join(user, ".chela"), filepath.Join(user, "copies")
	for _, name := range []string{".chela/backups/old.tar.gz", ".chela/local/work/a.md", "copies/old.tar.gz.age", "notes.md"} {
		write(t, filepath.Join(user, name), "x")
	}
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(user, alias))
	made, restored, _ := roundTrip(t, Source{Home: home, Copies: copies, Workspaces: map[string]string{"main": alias, "odd": filepath.Join(home, "local/work")}})
	require.Equal(t, 3, made.Files)
	require.FileExists(t, filepath.Join(restored.Workspaces["main"], "notes.md"))
	require.FileExists(t, filepath.Join(restored.Workspaces["odd"], "a.md"))
}

func TestTheSignInsOwnFilesStayOnTheHost(t *testing.T) {
	require.True(t, staysOnHost(chatgpt.HostFileName))
	require.True(t, staysOnHost(chatgpt.LockFileName))
}

func TestATrialFindsADamagedArchive(t *testing.T) {
	home := t.TempDir()
	write(t, filepath.Join(home, "a.md"), strings.Repeat("words ", 1000))
	made, _, _ := roundTrip(t, Source{Home: home})
	require.NoError(t, try(t.Context(), made, t.TempDir()))
	require.NoError(t, os.Truncate(made.File, made.Bytes-3))
	require.ErrorContains(t, try(t.Context(), made, t.TempDir()), "cut short")
}

func TestMemoryDoesNotGrowWithAFile(t *testing.T) {
	home := t.TempDir()
	write(t, filepath.Join(home, "large"), "")
	require.NoError(t, os.Truncate(filepath.Join(home, "large"), 64<<20))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	made, err := Create(t.Context(), Source{Home: home}, filepath.Join(t.TempDir(), "b.tar.gz"))
	require.NoError(t, err)
	require.NoError(t, try(t.Context(), made, t.TempDir()))
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20))
}

func TestPruningSparesTheLastGoodOneAndAllThatIsNotItsOwn(t *testing.T) {
	dir, ours, now := t.TempDir(), series("ours"), time.Now()
	last, yesterday := ours.name(now), ours.name(now.AddDate(0, 0, -1))
	others := []string{"chela-20200101-000000.000.tar.gz", series("other").name(now.AddDate(0, 0, -9)), "auto-ours-keep-this.tar.gz"}
	for _, name := range append([]string{last, yesterday, ours.name(now.AddDate(0, 0, -2)) + ".age", ours.name(now.AddDate(5, 0, 0))}, others...) {
		write(t, filepath.Join(dir, name), "0123456789")
	}
	left := func(c Config) []string {
		require.NoError(t, ours.prune(dir, filepath.Join(dir, last), c))
		all, err := names(dir)
		require.NoError(t, err)
		return all
	}
	require.ElementsMatch(t, append([]string{last, yesterday}, others...), left(Config{Keep: 2, MaxBytes: 1000}))
	require.ElementsMatch(t, append([]string{last}, others...), left(Config{Keep: 7, MaxBytes: 5}))
}
