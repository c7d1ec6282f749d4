package app_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const ownersChat = "agent:main:telegram:direct:1001"

// holding lists the files of the home folder that have a word among their bytes or in their
// name, and the tables that have it, as text or as bytes, if the database is Postgres.
func holding(t *testing.T, c *apptest.Chela, word string) (places []string) {
	require.NoError(t, filepath.WalkDir(c.Home, func(path string, _ fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, c.Home+"/")
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(word)) || strings.Contains(name, word) {
			places = append(places, name)
		}
		return err
	}))
	for _, variable := range c.Env {
		if dsn, ok := strings.CutPrefix(variable, "CHELA__CHECKPOINTER__POSTGRES__DSN="); ok {
			db, err := sql.Open("pgx", dsn)
			require.NoError(t, err)
			var tables string
			require.NoError(t, db.QueryRow(`
				SELECT coalesce(string_agg(table_name, ' '), '') FROM information_schema.tables WHERE table_schema = current_schema()
					AND query_to_xml(format('SELECT t::text FROM %I t', table_name), false, false, '')::text ~ $1`, fmt.Sprintf("%s|%[1]x", word)).Scan(&tables))
			require.NoError(t, db.Close())
			places = append(places, strings.Fields(tables)...)
		}
	}
	return places
}

// spread has the owner's conversation leave a word wherever a conversation can leave text.
func spread(t *testing.T, c *apptest.Chela, word string) {
	require.NotEmpty(t, sendFile(c, owner, word+".txt", []byte(strings.Repeat(word+"\n", 1000))))
	c.Model.Script(tasks("look into "+word), fakemodel.Call("ls", `{"path":"`+word+`"}`))
	c.Chat(owner, "delegate "+word)
	require.Contains(t, useMemory(c, owner, "exec", `{"command":"yes `+word+` | head -2000"}`), ".chela/output/")
	useMemory(c, owner, "memory_save", `{"text":"plain `+word+`"}`)
	useMemory(c, owner, "memory_save", `{"old":"plain `+word+`","text":"nothing"}`)
	useMemory(c, owner, "write", `{"path":"draft.txt","content":"`+word+`"}`)
	useMemory(c, owner, "write", `{"path":"draft.txt","content":"nothing"}`)
	useMemory(c, owner, "exec", `{"command":"echo `+word+` > gone.txt"}`)
	useMemory(c, owner, "exec", `{"command":"rm gone.txt"}`)
	c.Model.Script(fakemodel.Call("exec", `{"command":"echo `+word+`","elevated":true}`))
	c.Chat(owner, "leave the sandbox")
	c.Chat(owner, "/approve")
	c.Model.Script(scheduling(`{"schedule":{"kind":"at","at":"1m"},"payload":{"text":"` + word + `"}}`))
	c.Chat(owner, "remind me")
	c.Pass(2 * time.Minute)
	require.Contains(t, lastReceived(c, owner), "⏰ "+word)

	c.Telegram.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
		if method == "sendMessage" {
			faketelegram.Fail(w, http.StatusForbidden, "Forbidden: bot was blocked by the user")
		}
		return method == "sendMessage"
	})
	c.Telegram.Say(owner, "refused "+word)
	c.Pass(time.Minute)
	c.Telegram.SetFault(nil)

	require.NotEmpty(t, recall(c, word).Hits)
	require.NotEmpty(t, apptest.Call(c, gateway.SessionsSearch, gateway.SearchQuery{Query: word}))
	require.NoError(t, os.WriteFile(filepath.Join(c.Home, "chat.history"), []byte("other\ndelegate "+word+"\n"), 0o600))
	c.Chat(owner, "/delete")
}

func TestDeletingLeavesNoByteOfTheTextInTheHomeFolder(t *testing.T) {
	main := gateway.SessionRef{Key: ownersChat}
	oldest := func(c *apptest.Chela) string {
		all := apptest.Call(c, gateway.SessionsConversations, main)
		return all[len(all)-1].ID
	}
	for name, remove := range map[string]func(*apptest.Chela) string{
		"the session": func(c *apptest.Chela) string {
			return apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: main}).Report
		},
		"one by its id": func(c *apptest.Chela) string {
			return apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: main, Conversation: oldest(c)}).Report
		},
		"one from the chat": func(c *apptest.Chela) string {
			ids := regexp.MustCompile(`[0-9a-f]{8}`).FindAllString(c.Chat(owner, "/delete"), -1)
			return c.Chat(owner, "/delete "+ids[1]+" all")
		},
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, `tools: {maxResultBytes: 2000}, backup: {enabled: false}`, func(t *testing.T, c *apptest.Chela) {
				spread(t, c, "zeppelin")
				c.Chat(owner, "/new")
				kept := sendFile(c, owner, "balloon.txt", []byte("balloon"))
				useMemory(c, owner, "ls", `{"path":"balloon"}`)
				useMemory(c, apptest.Member, "memory_search", `{"query":"kite"}`)
				c.Pass(time.Minute)
				if database := filepath.Join(c.Home, store.FileName); fileExists(database) {
					require.NoError(t, store.Snapshot(database, database+".before-upgrade"))
				}
				before := apptest.Call(c, activity.AuditVerify, activity.AuditAnchor{})
				places := strings.Join(holding(t, c, "zeppelin"), "\n")
				for _, place := range []string{"media/inbound/", ".chela/output/", "memory/copies/", "undo/", "agents/main/sessions/", "chat.history"} {
					require.Contains(t, places, place)
				}

				report := remove(c)
				require.Empty(t, holding(t, c, "zeppelin"))
				require.Regexp(t, `1 conversation of a subagent, \d files? that w.* sent.*backup`, report)
				after := apptest.Call(c, activity.AuditVerify, activity.AuditAnchor{Head: before.Head})
				require.Empty(t, after.Problem)
				require.Positive(t, after.Erased)
				require.Zero(t, after.Unanchored)

				audit := fmt.Sprint(apptest.Call(c, activity.AuditList, activity.AuditQuery{Limit: 1000}))
				require.Contains(t, audit, "kite", "another person's records stay")
				stays := name != "the session"
				require.Equal(t, stays, strings.Contains(audit, "balloon"))
				require.Equal(t, stays, c.ReadFile(kept) != "")
				c.Chat(owner, "hello")
				require.Equal(t, stays, strings.Contains(historyText(c.Model.LastRequest()), "balloon"))
			})
		})
	}
}

func TestDeletingReachesFilesThatAreKeptInTheDatabase(t *testing.T) {
	for _, backend := range []string{"store", "state"} {
		t.Run(backend, func(t *testing.T) {
			apptest.Run(t, `tools: {maxResultBytes: 2000}, backup: {enabled: false}, agents: {backend: {backend: "`+backend+`"}}`, func(t *testing.T, c *apptest.Chela) {
				name := sendFile(c, owner, "lease.txt", []byte(strings.Repeat("zeppelin\n", 1000)))
				require.Contains(t, useMemory(c, owner, "grep", `{"pattern":"zep+elin","path":"`+name+`"}`), "zeppelin")
				useMemory(c, owner, "write", `{"path":"draft.txt","content":"zeppelin"}`)
				useMemory(c, owner, "write", `{"path":"draft.txt","content":"nothing"}`)
				useMemory(c, owner, "memory_save", `{"text":"plain zeppelin"}`)
				useMemory(c, owner, "memory_save", `{"old":"plain zeppelin","text":"nothing"}`)
				question := c.Chat(owner, "/delete this")
				require.Contains(t, question, "lease.txt")
				require.Equal(t, backend == "store", strings.Contains(question, "/delete this keep"))
				require.Contains(t, c.Chat(owner, "/delete this all"), "Deleted 1 conversation")
				require.Empty(t, holding(t, c, "zeppelin"))
			})
		})
	}
}

func TestDeletingFromAChatAsksAboutTheFilesThatWereSent(t *testing.T) {
	for choice, left := range map[string]string{"all": "", "keep": "mine"} {
		t.Run(choice, func(t *testing.T) {
			apptest.Run(t, `backup: {enabled: false}`, func(t *testing.T, c *apptest.Chela) {
				lease := sendFile(c, owner, "lease.txt", []byte("mine"))
				c.Chat(owner, "my zeppelin")
				require.Regexp(t, `(?s)Nothing is deleted yet.*lease.txt.*/delete this all.*/delete this keep`, c.Chat(owner, "/delete this"))
				require.Contains(t, c.Chat(owner, "/delete this kep"), "Nothing was deleted")
				require.Equal(t, "mine", c.ReadFile(lease))
				require.NotEmpty(t, holding(t, c, "zeppelin"))
				require.Contains(t, c.Chat(owner, "/delete this "+choice), "Deleted 1 conversation")
				require.Equal(t, left, c.ReadFile(lease))
				require.Empty(t, holding(t, c, "zeppelin"))
			})
		})
	}
}

func TestDeletingTakesItsScreenshotAndNoLaterOneOfTheSameName(t *testing.T) {
	apptest.Run(t, `browser: {enabled: false}`, func(t *testing.T, c *apptest.Chela) {
		const name = ".chela/output/screenshot.png"
		file := filepath.Join(c.Workspace, name)
		c.Extras.Features = []feature.Feature{{Tools: []*tool.Tool{tool.New("browser", "Take a screenshot.", func(context.Context, *turn.Turn, struct{}) (string, error) {
			c.WriteFile(name, "picture")
			return "Saved " + name, os.Chtimes(file, time.Now(), time.Now())
		})}}}
		c.Restart()
		useMemory(c, owner, "browser", `{}`)
		earlier := apptest.Call(c, gateway.SessionsConversations, gateway.SessionRef{Key: ownersChat})[0].ID
		c.Chat(owner, "/new")
		c.Pass(time.Hour)
		useMemory(c, owner, "browser", `{}`)
		require.Contains(t, c.Chat(owner, "/delete "+earlier), "Deleted 1")
		require.FileExists(t, file)
		c.Chat(owner, "/delete this")
		require.NoFileExists(t, file)
	})
}

func TestALargeDatabaseIsWipedSoonAfterADeletionAlsoThroughARestart(t *testing.T) {
	apptest.Run(t, `backup: {enabled: false}`, func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		c.Chat(owner, "my zeppelin")
		c.Stop()
		db, err := sql.Open("sqlite", filepath.Join(c.Home, store.FileName))
		require.NoError(t, err)
		_, err = db.Exec(`CREATE TABLE padding AS SELECT zeroblob(65 << 20); DROP TABLE padding`)
		require.NoError(t, errors.Join(err, db.Close()))
		c.Start()
		require.Contains(t, c.Chat(owner, "/delete this"), "wiped in about ten minutes")
		c.Restart()
		require.NotEmpty(t, holding(t, c, "zeppelin"))
		c.Pass(11 * time.Minute)
		require.Empty(t, holding(t, c, "zeppelin"))
	})
}

func TestASubagentsRecordGoesWhenMaintenanceTakesItsSession(t *testing.T) {
	apptest.Run(t, `session: {maintenance: {mode: "enforce", pruneAfter: "1d"}}, backup: {enabled: false}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(tasks("count"))
		c.Chat(owner, "delegate")
		before := c.Chat(owner, "/subagents")
		require.Contains(t, before, "count")
		c.Pass(48 * time.Hour)
		require.NotContains(t, c.Chat(owner, "/subagents"), "count")
	})
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestAPersonDeletesOnlyTheirOwnConversations(t *testing.T) {
	apptest.Run(t, withGroup, func(t *testing.T, c *apptest.Chela) {
		lease := sendFile(c, owner, "lease.txt", []byte("mine"))
		id := apptest.Call(c, gateway.SessionsConversations, gateway.SessionRef{Key: ownersChat})[0].ID
		require.Contains(t, c.Chat(apptest.Member, "/delete "+id), "names no one conversation")
		_, err := gateway.SessionsDelete.Call(t.Context(), holderOf(c, "app", turn.Member), gateway.SessionDelete{SessionRef: gateway.SessionRef{Key: ownersChat}, Conversation: id})
		require.ErrorContains(t, err, "There is no session")
		c.Telegram.Post(-owner, 0, apptest.Member, `"text":"/delete@fake_bot this"`)
		c.Pass(time.Second)
		require.Contains(t, lastReceived(c, -owner), "only the owner")

		c.Chat(apptest.Member, "my kite\n[File saved as "+lease+", 4 bytes]")
		c.Chat(apptest.Member, "/queue followup")
		require.Contains(t, c.Chat(apptest.Member, "/delete this"), "Deleted 1 conversation. ")
		require.Empty(t, holding(t, c, "kite"))
		require.Equal(t, "mine", c.ReadFile(lease))
		require.Contains(t, c.Chat(apptest.Member, "/queue"), "followup", "the session keeps its settings")
	})
}

func TestADeletionSaysHowLongBackupsHoldTheText(t *testing.T) {
	apptest.Run(t, `backup: {keep: 3}`, func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		c.Chat(owner, "hello")
		require.Contains(t, c.Chat(owner, "/delete this"), "No automatic backup holds it")
		c.Chat(owner, "hello")
		c.Pass(time.Hour)
		require.Contains(t, c.Chat(owner, "/delete this"), "until 3 newer ones have been made, which takes about 3 days")
	})
}

func TestADeletionThatAKillCutsShortIsFinishedAtTheNextStart(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		name := sendFile(c, owner, "lease.txt", []byte("zeppelin"))
		c.Chat(owner, "my zeppelin")
		// This is what a kill would leave just after the commit that deletes the rows.
		var killed []byte
		c.Extras.Features = []feature.Feature{{Listeners: []store.Listener{store.SessionChanged.On(func(store.SessionChange) {
			killed, _ = os.ReadFile(filepath.Join(c.Home, store.FileName+"-wal"))
		})}}}
		c.Stop()
		database := c.Database()
		c.Start()
		apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: gateway.SessionRef{Key: ownersChat}})
		c.Stop()
		c.SetDatabase(database)
		require.NoError(t, os.WriteFile(filepath.Join(c.Home, store.FileName+"-wal"), killed, 0o600))
		c.WriteFile(name, "zeppelin")
		c.Start()
		require.Empty(t, holding(t, c, "zeppelin"))
	})
}
