package app_test

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/testkit/apptest"
)

const withGroup = `channels: {telegram: {groups: {"-1001": {}}}}`

// memoryFilesWith lists the notes, copies and indexes that hold a word.
func memoryFilesWith(t *testing.T, c *apptest.Chela, word string) (paths []string) {
	require.NoError(t, filepath.WalkDir(filepath.Join(c.Home, "memory"), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(word)) {
			paths = append(paths, path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	for _, variable := range c.Env {
		if dsn, ok := strings.CutPrefix(variable, "CHELA__CHECKPOINTER__POSTGRES__DSN="); ok { // Postgres has the indexes too.
			db, err := sql.Open("pgx", dsn)
			require.NoError(t, err)
			var names string
			err = db.QueryRow(`SELECT coalesce(string_agg(DISTINCT i.name, ' '), '') FROM memory_chunks c JOIN memory_indexes i ON i.id = c.home
				WHERE strpos(encode(c.text, 'escape') || c.terms || c.words::text, $1) > 0`, word).Scan(&names)
			require.NoError(t, errors.Join(err, db.Close()))
			paths = append(paths, strings.Fields(names)...)
		}
	}
	return paths
}

func TestNoToolBringsTheOwnersPrivateFilesIntoAGroup(t *testing.T) {
	apptest.Run(t, withGroup, func(t *testing.T, c *apptest.Chela) {
		for _, name := range []string{"MEMORY.md", "USER.md", "memory/2000-01-01.md"} {
			c.WriteFile(name, "zeppelin\n")
			for _, path := range []string{name, filepath.Join(c.Workspace, name)} {
				for tool, args := range map[string]string{"read": `{"path":"` + path + `"}`, "exec": `{"command":"cat ` + path + `"}`, "grep": `{"pattern":"zep+elin"}`} {
					require.NotContains(t, useMemory(c, -owner, tool, args), "zeppelin", "%s %s", tool, args)
				}
			}
			require.Contains(t, useMemory(c, owner, "read", `{"path":"`+name+`"}`), "zeppelin")
		}
		useMemory(c, -owner, "write", `{"path":"list.txt","content":"milk"}`)
		require.Contains(t, useMemory(c, -owner, "read", `{"path":"list.txt"}`), "milk")
	})
}

func TestDeletingAGroupsSessionLeavesNothingOfItInMemory(t *testing.T) {
	apptest.Run(t, withGroup, func(t *testing.T, c *apptest.Chela) {
		useMemory(c, owner, "memory_save", `{"text":"my own balloon"}`)
		useMemory(c, -owner, "memory_save", `{"text":"a zeppelin or two","path":"MEMORY.md"}`)
		useMemory(c, -owner, "memory_save", `{"old":" or two"}`)
		useMemory(c, -owner, "memory_search", `{"query":"zeppelin"}`)
		require.Len(t, memoryFilesWith(t, c, "zeppelin"), 3)
		apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: gateway.SessionRef{Key: "agent:main:telegram:group:-1001"}})
		require.Empty(t, memoryFilesWith(t, c, "zeppelin"))
		require.NotEmpty(t, recall(c, "balloon").Hits)
	})
}

func TestARemovedConversationLeavesTheIndexWithoutASearch(t *testing.T) {
	for name, remove := range map[string]func(*apptest.Chela){
		"deleted": func(c *apptest.Chela) {
			apptest.Call(c, gateway.SessionsDelete, gateway.SessionDelete{SessionRef: gateway.SessionRef{Key: "main"}})
		},
		"timed out": func(c *apptest.Chela) { c.Pass(7 * time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, `session: {maintenance: {mode: "enforce", pruneAfter: "1h"}}`, func(t *testing.T, c *apptest.Chela) {
				c.Ask("my zeppelin")
				recall(c, "my")
				require.NotEmpty(t, memoryFilesWith(t, c, "zeppelin"))
				remove(c)
				require.Empty(t, memoryFilesWith(t, c, "zeppelin"))
			})
		})
	}
}
