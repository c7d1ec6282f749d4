package app_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

const (
	backupDay = 24 * time.Hour
	// backupSoon is enough for a backup that is due, and for a message about it.
	backupSoon = backup.StartDelay + time.Minute
)

func backupStatus(c *apptest.Chela) backup.Status {
	return apptest.Call(c, monitor.StatusMethod, rpc.None{}).Backup
}

func filesIn(dir string) []string {
	found, _ := filepath.Glob(filepath.Join(dir, "*"))
	return found
}

func restoreBackup(t *testing.T, file string, keys ...age.Identity) (home string) {
	home = t.TempDir()
	_, err := backup.Restore(t.Context(), file, home, false, func() ([]age.Identity, error) { return keys, nil })
	require.NoError(t, err)
	return home
}

func TestABackupIsMadeDailyAndAWeekIsKept(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		dir := filepath.Join(c.Home, backup.Folder)
		require.NoDirExists(t, dir, "the start does no such work")
		manual := filepath.Join(dir, "chela-19990101-000000.000.tar.gz")
		c.WriteFile("../backups/"+filepath.Base(manual), "made by hand")
		c.Pass(backupSoon)
		for day := 1; day <= 8; day++ {
			require.Equal(t, min(day, 7), backupStatus(c).Kept)
			c.WriteFile("diary.md", strings.Repeat("!", day))
			c.Pass(backupDay)
		}
		status := backupStatus(c)
		require.Len(t, filesIn(dir), 8)
		require.FileExists(t, manual)
		require.WithinDuration(t, time.Now(), status.Made, 2*time.Minute)
		diary, err := os.ReadFile(filepath.Join(restoreBackup(t, status.File), "workspace/diary.md"))
		require.NoError(t, err)
		require.Equal(t, "!!!!!!!!", string(diary))

		c.Pass(3 * backupDay)
		idle := backupStatus(c)
		require.Equal(t, status.File, idle.File, "nothing has changed")
		require.WithinDuration(t, time.Now(), idle.Checked, 2*time.Minute)
		require.Empty(t, c.Received(apptest.Owner))
	})
}

func TestMissedBackupsAreMadeUpForOnce(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Pass(backupSoon)
		c.Restart()
		c.WriteFile("a.md", "a")
		c.Pass(time.Hour)
		require.Equal(t, 1, backupStatus(c).Kept, "a restart is no reason for one")
		c.Stop()
		c.Pass(5 * backupDay)
		c.Start()
		c.Pass(backupSoon)
		c.WriteFile("b.md", "b")
		c.Pass(23 * time.Hour)
		require.Equal(t, 2, backupStatus(c).Kept)
	})
}

func TestAFailedBackupLeavesNothingAndIsToldOnce(t *testing.T) {
	apptest.Run(t, `backup: { keep: 1 }`, func(t *testing.T, c *apptest.Chela) {
		c.Pass(backupSoon)
		good := backupStatus(c).File
		const full = `backup: { keep: 1, minFreeBytes: "1000pb" }`
		require.NoError(t, c.Reconfigure(full))
		c.Pass(2 * backupDay)
		c.Restart()
		c.Pass(backupDay)
		require.Len(t, c.Received(apptest.Owner), 1)
		require.Regexp(t, `backup failed: .*free some space`, c.Received(apptest.Owner)[0])
		require.Equal(t, []string{good}, filesIn(filepath.Dir(good)))
		require.Contains(t, fmt.Sprint(apptest.Call(c, monitor.StatusMethod, rpc.None{}).Problems), "free some space")

		require.NoError(t, c.Reconfigure(`backup: { keep: 1 }`))
		c.Pass(backupSoon)
		require.Empty(t, backupStatus(c).Error)
		require.NoFileExists(t, good)
		require.NoError(t, c.Reconfigure(full))
		c.Pass(backupDay)
		require.Len(t, c.Received(apptest.Owner), 2, "a new failure is told again")
	})
}

func TestWhatAKilledBackupLeftIsClearedAtTheStart(t *testing.T) {
	copies := t.TempDir()
	apptest.Run(t, fmt.Sprintf(`backup: { copy: { dir: %q, withoutSecrets: true } }`, copies), func(t *testing.T, c *apptest.Chela) {
		dieInBackup := func(times int) {
			c.Stop()
			c.WriteFile("../backup.json", fmt.Sprintf(`{"series":"abc","unfinished":%d}`, times))
			c.WriteFile("../backups/.chela-backup-1/trial-2/home/.env", "KEY=1")
			require.NoError(t, os.WriteFile(filepath.Join(copies, ".chela-backup-auto-abc-3"), nil, 0o600))
			c.Start()
			require.NotContains(t, fmt.Sprint(filesIn(filepath.Join(c.Home, backup.Folder)), filesIn(copies)), ".chela-backup-")
			c.Pass(backupSoon)
		}
		dieInBackup(1)
		require.Equal(t, 1, backupStatus(c).Kept)
		require.Empty(t, c.Received(apptest.Owner))

		dieInBackup(2)
		require.Equal(t, 1, backupStatus(c).Kept, "it may be the backup that ends the process")
		require.Regexp(t, `^\[The automatic backup failed: .*keeps ending`, fmt.Sprint(c.Received(apptest.Owner)))
		c.Pass(backupDay)
		require.Equal(t, 2, backupStatus(c).Kept)
	})
}

func TestAutomaticBackupsKeepToTheirBytes(t *testing.T) {
	apptest.Run(t, `backup: { maxBytes: "1mb", maxFileBytes: "900kb" }`, func(t *testing.T, c *apptest.Chela) {
		for name, size := range map[string]int{"model.gguf": 1e6, "film.mp4": 600e3, "photo.jpg": 300e3, "site/node_modules/a.js": 10} {
			noise := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			c.WriteFile(name, string(noise))
		}
		for day := range 5 {
			c.WriteFile("diary.md", strings.Repeat("!", day))
			c.Pass(backupDay)
		}
		status := backupStatus(c)
		require.Equal(t, 3, status.Kept)
		require.Equal(t, []string{
			"workspace/film.mp4: it is larger than 524 kB", "workspace/model.gguf: it is larger than 524 kB", "workspace/site/node_modules: it is a cache",
		}, status.LeftOut.Examples)
		require.FileExists(t, filepath.Join(restoreBackup(t, status.File), "workspace/photo.jpg"))
		require.Len(t, c.Received(apptest.Owner), 1)
		require.Regexp(t, `lacks 2 of your files.*film.mp4.*backup.maxFileBytes`, c.Received(apptest.Owner)[0])
	})
}

func TestACopyIsEncryptedOrHoldsNoSecret(t *testing.T) {
	copies := filepath.Join(t.TempDir(), "disk")
	key, err := age.GenerateX25519Identity() //nolint:staticcheck // Most keys that people have are of this kind.
	require.NoError(t, err)
	settings := func(how string) string { return fmt.Sprintf(`backup: { keep: 2, copy: { dir: %q, %s } }`, copies, how) }
	apptest.Run(t, settings(fmt.Sprintf(`recipients: [%q]`, key.Recipient())), func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("../mcp/tokens.json", "an-unknown-token")
		c.WriteFile("pasted.txt", "the key is "+fakemodel.Key)
		c.WriteFile("notes.md", "harmless")
		c.Pass(backupSoon)
		require.NotEmpty(t, backupStatus(c).File)
		require.Regexp(t, `^\[The backup was made, but not its copy: .*mount its disk`, fmt.Sprint(c.Received(apptest.Owner)))

		require.NoError(t, os.Mkdir(copies, 0o700))
		c.WriteFile("later.md", "a change")
		c.Restart()
		c.Pass(backupSoon)
		require.Equal(t, 1, backupStatus(c).Kept, "only the copy is tried again")
		require.FileExists(t, filepath.Join(restoreBackup(t, backupStatus(c).Copy, key), "base.json"))

		require.NoError(t, c.Reconfigure(settings(`passphrase: "correct horse battery"`)))
		c.Pass(backupDay)
		phrase, err := age.NewScryptIdentity("correct horse battery")
		require.NoError(t, err)
		require.FileExists(t, filepath.Join(restoreBackup(t, backupStatus(c).Copy, phrase), "base.json"))

		require.NoError(t, c.Reconfigure(settings(`withoutSecrets: true`)))
		c.Pass(backupDay)
		require.Len(t, filesIn(copies), 2)
		home := restoreBackup(t, backupStatus(c).Copy)
		require.FileExists(t, filepath.Join(home, "workspace/notes.md"))
		require.FileExists(t, filepath.Join(home, backup.MaskedConfigName))
		file, err := os.Open(backupStatus(c).Copy)
		require.NoError(t, err)
		defer file.Close()
		zip, err := gzip.NewReader(file)
		require.NoError(t, err)
		all, err := io.ReadAll(zip)
		require.NoError(t, err)
		for _, secret := range []string{fakemodel.Key, faketelegram.Token, apptest.Token, "an-unknown-token"} {
			require.False(t, strings.Contains(string(all), secret), secret)
		}

		require.ErrorContains(t, c.Reconfigure(settings("")), "a copy would hold your keys")
		require.ErrorContains(t, c.Reconfigure(`backup: { copy: { dir: ".", withoutSecrets: true } }`), "a folder of their own")
	})
}

func TestNoFileToolReadsABackup(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { workspace: ".." } }, backup: { copy: { dir: "../copies", withoutSecrets: true } }`, func(t *testing.T, c *apptest.Chela) {
		top, home := filepath.Dir(c.Home), filepath.Base(c.Home)
		c.WriteFile("../backups/scratch/.env", "a hidden word")
		c.WriteFile("../../copies/a.txt", "a hidden word")
		c.WriteFile("../../notes.txt", "a plain word")
		require.NoError(t, os.Symlink(home+"/backups/scratch", filepath.Join(top, "link")))
		for _, path := range []string{home + "/backups/scratch/.env", "copies/a.txt", "link/.env"} {
			c.Model.Script(fakemodel.Call("read", fmt.Sprintf(`{"path":%q}`, path)))
			require.Contains(t, c.Ask("read "+path).Text, "no tool may read")
		}
		c.Model.Script(fakemodel.Call("grep", `{"pattern":"a (hidden|plain) word"}`))
		found := c.Ask("search").Text
		require.Contains(t, found, "a plain word")
		require.NotContains(t, found, "a hidden word")
	})
}
