package app_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestACallerReachesOnlyTheFilesOfTheirOwnFolder(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		content := strings.Repeat("0123456789", 300_000)
		c.Model.Script(fakemodel.Say("Kept."))
		apptest.Call(c, gateway.AgentRun, gateway.RunParams{
			Message: "Keep this", Files: []gateway.SentFile{{Name: "Tax (2026).txt", Content: base64.StdEncoding.EncodeToString([]byte(content))}},
		})
		shown := apptest.Call(c, gateway.SessionsHistory, gateway.HistoryQuery{}).Entries[0].Shown
		require.Equal(t, []string{"Keep this", "Tax (2026).txt"}, []string{shown.Text, shown.Files[0].Name})
		file := media.FileRef{Path: shown.Files[0].Path}
		require.Equal(t, file.Path, apptest.Call(c, media.ListMethod, media.FileQuery{Search: "tax (2026"}).Files[0].Path)

		var read []byte
		for file.Offset < int64(len(content)) {
			read = append(read, apptest.Call(c, media.ReadMethod, file).Data...)
			file.Offset = int64(len(read))
		}
		require.Equal(t, content, string(read))

		require.NoError(t, os.Symlink(filepath.Join(c.Home, "chela.json"), filepath.Join(c.Workspace, "media/inbound/link")))
		for _, path := range []string{"../chela.json", filepath.Join(c.Home, "chela.json"), "media/inbound/link", "media/inbound/../../../chela.json"} {
			_, err := media.ReadMethod.Call(t.Context(), c.Client(), media.FileRef{Path: path})
			require.Error(t, err, path)
		}
		_, err := media.DeleteMethod.Call(t.Context(), c.Client(), media.FileRef{Path: "AGENTS.md"})
		require.ErrorContains(t, err, "files.list")

		member := c.Client()
		member.Token = apptest.Call(c, gateway.TokensCreate, gateway.TokenParams{Name: "kid", Role: "member"}).Secret
		list, err := media.ListMethod.Call(t.Context(), member, media.FileQuery{})
		require.NoError(t, err)
		require.Empty(t, list.Files)
		_, err = media.ReadMethod.Call(t.Context(), member, file)
		require.ErrorContains(t, err, "not among your files")

		apptest.Call(c, media.DeleteMethod, file)
		require.NoFileExists(t, filepath.Join(c.Workspace, file.Path))
	})
}
