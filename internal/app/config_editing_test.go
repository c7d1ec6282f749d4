package app_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backup"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/turn"
)

func TestAMethodsChangeIsCheckedAndNamesItsAuthor(t *testing.T) {
	apptest.Run(t, `agents: { list: [{ id: "main" }, { id: "work" }] }`, func(t *testing.T, c *apptest.Chela) {
		for _, raw := range []string{`{ model: "nosuch/model" }`, `{ model: { fallbacks: ["nosuch/model"] } }`} {
			_, err := config.PatchMethod.Call(t.Context(), c.Client(), config.Write{Raw: `{ agents: { defaults: ` + raw + ` } }`})
			require.ErrorContains(t, err, `The provider "nosuch" is unknown`)
		}
		dir := filepath.Join(skill.ManagedDir(c.Home), "laundry")
		require.NoError(t, os.MkdirAll(dir, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte("---\nname: laundry\ndescription: Sorts it\n---\nSort.\n"), 0o600))
		apptest.Call(c, config.PatchMethod, config.Write{Raw: `{ skills: { entries: { laundry: { agents: { work: false } } } } }`})
		usable := map[string]bool{}
		for _, agent := range []string{"main", "work"} {
			for _, s := range apptest.Call(c, skill.StatusMethod, rpc.AgentRef{Agent: agent}).Skills {
				usable[agent] = usable[agent] || s.Name == "laundry" && s.Eligible
			}
		}
		require.Equal(t, map[string]bool{"main": true, "work": false}, usable)
		require.ElementsMatch(t, []string{"config.changed by host", "config.changed by " + rpc.Host().User()}, auditKinds(c, "config.changed"))
	})
}

func TestARestoreKeepsThePresentAndBringsNoRevokedTokenBack(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		tokens := func(change func(*store.Tx) error) {
			db, err := store.Open(filepath.Join(c.Home, store.FileName))
			require.NoError(t, err)
			require.NoError(t, db.Update(change))
			require.NoError(t, db.Close())
		}
		add := func(name string) {
			tokens(func(tx *store.Tx) error {
				_, err := tx.AddToken(name, turn.Owner, name)
				return err
			})
		}
		add("kept")
		add("revoked")
		c.WriteFile("plan.txt", "before")
		made := apptest.Call(c, backup.CreateMethod, rpc.None{})
		require.Equal(t, filepath.Base(made.File), apptest.Call(c, backup.ListMethod, rpc.None{}).Backups[0].Name)
		c.WriteFile("plan.txt", "after")
		add("browser")
		tokens(func(tx *store.Tx) error {
			_, err := tx.DeleteToken("revoked")
			return err
		})
		c.Stop()

		order := backup.Order{Source: backup.Source{Home: c.Home}, File: made.File, Caller: rpc.Caller{Token: "browser"}}
		outcome := order.Carry(t.Context())
		require.Empty(t, outcome.Error)
		require.Equal(t, "before", c.ReadFile("plan.txt"))
		tokens(func(tx *store.Tx) error {
			for name, holds := range map[string]bool{"kept": true, "browser": true, "revoked": false} {
				_, err := tx.TokenOf(name)
				require.Equal(t, holds, err == nil, name)
			}
			return nil
		})
		c.Pass(time.Second)
		require.Equal(t, os.ErrInvalid.Error(), order.Revert(t.Context(), outcome, os.ErrInvalid).Error)
		require.Equal(t, "after", c.ReadFile("plan.txt"))
		c.Start()
	})
}
