package app_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
)

// sendFile sends a file in Telegram, and returns the name under which it was saved, or "".
func sendFile(c *apptest.Chela, user int64, name string, data []byte) string {
	c.Telegram.Push(user, fmt.Sprintf(`"caption":"keep this","document":{%s,"file_name":%q}`, c.Telegram.Upload(data), name))
	c.Pass(time.Minute)
	return regexp.MustCompile(`media/inbound/\w+-` + name).FindString(heard(c))
}

func TestWhatPeopleSendStaysUntilTheyDeleteIt(t *testing.T) {
	apptest.Run(t, `tools: {media: {keepMb: 1}}, backup: {enabled: false}`, func(t *testing.T, c *apptest.Chela) {
		kilobytes := func(n int) []byte { return bytes.Repeat([]byte("x"), n<<10) }
		told := func() string { return strings.Join(c.Received(owner), "\n") }
		lease := sendFile(c, owner, "lease.txt", kilobytes(100))
		require.NoError(t, os.Chtimes(filepath.Join(c.Workspace, lease), time.Now(), time.Now().AddDate(-3, 0, 0)))
		c.Restart()
		require.NotEmpty(t, c.ReadFile(lease))
		require.NotContains(t, told(), "room")
		require.NotContains(t, c.Chat(owner, "/files"), "keepMb")

		film := sendFile(c, owner, "film.txt", kilobytes(750))
		sendFile(c, owner, "note.txt", kilobytes(1))
		require.Equal(t, 1, strings.Count(told(), "nearly full"))
		require.Regexp(t, `(?s)Largest:.*film.txt: 750 KiB.*lease.txt: 100 KiB, 1997-01-01.*/files delete NAME`, told())
		require.Contains(t, c.Chat(owner, "/files"), "can raise tools.media.keepMb")

		require.Empty(t, sendFile(c, owner, "scan.txt", kilobytes(300)))
		require.Contains(t, heard(c), "no room left")
		require.Contains(t, told(), "I could not keep scan.txt")
		require.NotEmpty(t, c.ReadFile(lease))
		require.NotEmpty(t, sendFile(c, apptest.Member, "scan.txt", kilobytes(300)), "each person has room of their own")

		require.Contains(t, c.Chat(apptest.Member, "/files delete "+film), "You have no file")
		require.Contains(t, c.Chat(owner, "/files delete film.txt typo.txt"), "nothing was deleted")
		require.Contains(t, c.Chat(owner, "/files delete film.txt"), "Deleted 1 file. The rest take 101 KiB of 1.0 MiB")
		require.Empty(t, c.ReadFile(film))
		require.NotEmpty(t, sendFile(c, owner, "scan.txt", kilobytes(300)))
	})
}
