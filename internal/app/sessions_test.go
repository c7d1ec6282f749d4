package app_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/turn"
)

func askIn(c *apptest.Chela, session, text string) {
	apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: text, Session: session})
}

func sessionNames(c *apptest.Chela) (names []string) {
	for _, s := range apptest.Call(c, gateway.SessionsList, gateway.SessionQuery{}).Sessions {
		names = append(names, strings.TrimPrefix(string(s.Key), "agent:main:"))
	}
	return names
}

func TestASessionsLife(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		main := gateway.SessionRef{Key: "main"}
		result(c, "ls", "{}")
		c.Ask("Die ÜBUNG ist am Freitag")
		apptest.Call(c, gateway.SessionsPatch, gateway.SessionPatch{SessionRef: main, Label: gateway.Setting{Text: "Plans", Given: true}, Metadata: map[string]codec.Raw{"a": codec.Raw(`{"b":1}`), "c": codec.Raw("2")}})
		apptest.Call(c, gateway.SessionsPatch, gateway.SessionPatch{SessionRef: main, Metadata: map[string]codec.Raw{"c": codec.Raw("null")}})
		found := apptest.Call(c, gateway.SessionsList, gateway.SessionQuery{Search: "plan", User: "api:owner"}).Sessions
		require.Len(t, found, 1)
		require.Equal(t, map[string]codec.Raw{"a": codec.Raw(`{"b":1}`)}, found[0].Metadata)
		require.Equal(t, "echo: Die ÜBUNG ist am Freitag", apptest.Call(c, gateway.SessionsHistory, gateway.HistoryQuery{Limit: 1}).Entries[0].Message.Text)

		apptest.Call(c, gateway.SessionsReset, gateway.SessionReset{SessionRef: main})
		require.Empty(t, apptest.Call(c, gateway.SessionsHistory, gateway.HistoryQuery{}).Entries)
		require.Len(t, apptest.Call(c, gateway.SessionsSearch, gateway.SearchQuery{Query: "übung"}), 2)
		require.Regexp(t, "(?s)Calls `ls`.*`ls` took 0 ms.*Freitag", apptest.Call(c, gateway.SessionsExport, gateway.ExportQuery{}))

		c.Pass(2 * time.Second)
		apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: main})
		require.Empty(t, sessionNames(c))
		require.Empty(t, apptest.Call(c, gateway.SessionsSearch, gateway.SearchQuery{Query: "übung"}))
		files, _ := filepath.Glob(filepath.Join(c.Home, "agents/main/sessions/*"))
		require.Empty(t, files)
		require.Equal(t, "echo: again", c.Ask("again").Text)
	})
}

func TestAMembersTokenSeesOnlyItsOwnSessions(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Ask("a private word")
		client := c.Client()
		client.Token = apptest.Call(c, gateway.TokensCreate, gateway.TokenParams{Name: "app", Role: turn.Member}).Secret
		listed, err := gateway.SessionsList.Call(t.Context(), client, gateway.SessionQuery{User: "api:owner"})
		require.NoError(t, err)
		require.Empty(t, listed.Sessions)
		hits, err := gateway.SessionsSearch.Call(t.Context(), client, gateway.SearchQuery{Query: "private"})
		require.NoError(t, err)
		require.Empty(t, hits)
		_, err = gateway.SessionsDelete.Call(t.Context(), client, gateway.SessionDelete{SessionRef: gateway.SessionRef{Key: "agent:main:main"}})
		require.ErrorContains(t, err, "There is no session agent:main:api:app:main")
	})
}

func TestCleanupIsOptInAndArchivesFirst(t *testing.T) {
	for settings, want := range map[string][]string{
		`pruneAfter: "2d"`:                      {"new", "middle", "old"},
		`mode: "enforce", pruneAfter: "2d"`:     {"new", "middle"},
		`mode: "enforce", maxEntries: 1`:        {"new"},
		`mode: "enforce", maxDiskBytes: "10kb"`: {"new", "middle"},
	} {
		t.Run(settings, func(t *testing.T) {
			apptest.Run(t, `channels: {telegram: {enabled: false}}, session: {maintenance: {`+settings+`}}`, func(t *testing.T, c *apptest.Chela) {
				for _, name := range []string{"old", "middle", "new"} {
					askIn(c, name, name+strings.Repeat(".", 2000))
					c.Pass(20 * time.Hour)
				}
				require.Equal(t, want, sessionNames(c))
				archived, _ := filepath.Glob(filepath.Join(c.Home, "archive/main/*.jsonl.gz"))
				require.Len(t, archived, 3-len(want))
				for _, path := range archived {
					file, err := os.Open(path)
					require.NoError(t, err)
					unzipped, err := gzip.NewReader(file)
					require.NoError(t, err)
					lines, err := io.ReadAll(unzipped)
					require.NoError(t, err)
					require.NoError(t, file.Close())
					require.Regexp(t, `echo: (old|middle)\.`, string(lines))
				}
			})
		})
	}
}

func TestATimedResetIsOptInAndAnnounced(t *testing.T) {
	apptest.Run(t, `session: {reset: {mode: "daily"}}`, func(t *testing.T, c *apptest.Chela) {
		c.Chat(owner, "at midnight")
		c.Pass(3*time.Hour + 59*time.Minute)
		require.Equal(t, "echo: at 03:59", c.Chat(owner, "at 03:59"))
		c.Pass(2 * time.Minute)
		require.Regexp(t, `starts a new conversation.*\necho: at 04:01$`, c.Chat(owner, "at 04:01"))
		require.Len(t, c.Model.LastRequest().Messages, 1)
		require.NotEmpty(t, apptest.Call(c, gateway.SessionsSearch, gateway.SearchQuery{Query: "midnight"}))
	})
}
