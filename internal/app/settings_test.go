package app_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/turn"
)

// setUpWith has the model call a tool, and returns all that then comes to the user's chat.
func setUpWith(c *apptest.Chela, user int64, name, args string) string {
	c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		if strings.HasSuffix(r.Last().Text, "set it up") {
			return fakemodel.Call(name, args)
		}
		return fakemodel.Say("Finished.")
	})
	return tell(c, user, "set it up")
}

func setUp(c *apptest.Chela, args string, values ...any) string {
	return setUpWith(c, owner, "settings", fmt.Sprintf(args, values...))
}

// lookUpSetting returns the result of a call that asks nothing.
func lookUpSetting(t *testing.T, c *apptest.Chela, args string) string {
	t.Helper()
	require.Equal(t, "Finished.", setUp(c, "%s", args), args)
	return c.Model.LastRequest().Last().Text
}

func homeFile(c *apptest.Chela, name string) string {
	data, _ := os.ReadFile(filepath.Join(c.Home, name))
	return string(data)
}

func savedSetting(t *testing.T, c *apptest.Chela, key string) string {
	t.Helper()
	loaded, err := config.Load(c.Home, c.Env)
	require.NoError(t, err)
	return fmt.Sprint(loaded.At(key))
}

func TestASettingIsShownApprovedAuditedAndUndoneThroughKills(t *testing.T) {
	apptest.Run(t, twoOwners+", /* mine */", func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		question := setUp(c, `{"action":"budget","value":"$20"}`)
		require.Contains(t, question, "Change the daily budget, in dollars:\nbudget.dailyUsd: 10 → 20\n")
		require.NotContains(t, question, "always")
		require.Contains(t, tell(c, owner, "/approve always"), "cannot be allowed for good")
		require.Equal(t, "10", savedSetting(t, c, "budget.dailyUsd"))
		c.Kill()
		c.Start()

		before := len(c.Received(owner))
		tell(c, secondOwner, "/approve "+apptest.Call(c, approval.ListMethod, rpc.None{})[0].ID)
		require.Regexp(t, `(?s)I have changed the daily budget. It is in force.*\$20.*/undo takes it back`, strings.Join(c.Received(owner)[before:], "\n"))
		require.Contains(t, homeFile(c, "chela.json"), "/* mine */")
		records := apptest.Call(c, activity.AuditList, activity.AuditQuery{Kind: "settings.changed"})
		require.Len(t, records, 1)
		require.Equal(t, []string{"telegram:1004", "asked for by telegram:1001"}, []string{records[0].Who, records[0].Why})
		require.Contains(t, records[0].What, "budget.dailyUsd: 10 → 20")

		c.Restart()
		require.Contains(t, tell(c, owner, "/undo"), "restored the daily budget")
		require.NotContains(t, homeFile(c, "chela.json"), "budget")
		require.Contains(t, tell(c, owner, "/budget"), "$10")
		tell(c, owner, "/redo")
		require.Contains(t, tell(c, owner, "/budget"), "$20")
		require.NoError(t, c.Reconfigure(`budget: { dailyUsd: 30 }`))
		require.Contains(t, tell(c, owner, "/undo"), "it has been changed since")
		require.Equal(t, "30", savedSetting(t, c, "budget.dailyUsd"))
	})
}

func TestAKillAfterTheFileIsWrittenStillEndsInOneRecord(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		setUp(c, `{"action":"host","value":"https://Example.org/page"}`)
		c.Stop()
		asked := c.Database()
		c.Start()
		tell(c, owner, "/approve")
		c.Stop()
		c.SetDatabase(asked)
		c.Start()
		require.Contains(t, tell(c, owner, "/approve"), "It is in force")
		require.Equal(t, "[example.org]", savedSetting(t, c, "tools.exec.network.allowHosts"))
		tell(c, owner, "/undo")
		require.Equal(t, "[]", savedSetting(t, c, "tools.exec.network.allowHosts"))
	})
}

func TestOnlyWhatWasShownIsApplied(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		setUp(c, `{"action":"set","name":"budget.monthlyUsd","value":100}`)
		require.NoError(t, c.Reconfigure(`budget: { monthlyUsd: 50 }`))
		require.Contains(t, tell(c, owner, "/approve"), "Nothing was changed: the setting has been changed since I asked")
		require.Equal(t, "50", savedSetting(t, c, "budget.monthlyUsd"))

		setUp(c, `{"action":"unset","name":"budget.monthlyUsd"}`)
		tell(c, owner, "/deny")
		require.Contains(t, c.Model.LastRequest().Last().Text, "denied")
		require.Equal(t, "50", savedSetting(t, c, "budget.monthlyUsd"))

		require.Contains(t, setUp(c, `{"action":"set","name":"logging.keepFiles","value":"9"}`), "only when the gateway is restarted")
		require.Contains(t, tell(c, owner, "/approve"), "It is not in force until the gateway is restarted")

		// The schema takes this, and the budget does not.
		setUp(c, `{"action":"set","name":"budget.people.ann.dailyUsd","value":"1"}`)
		require.Contains(t, tell(c, owner, "/approve"), "Nothing was changed: budget.people.ann")
		require.NotContains(t, homeFile(c, "chela.json"), "ann")
		require.Equal(t, "restart the gateway to apply logging.keepFiles", problems(c))
	})
}

func TestAChangeThatCannotBeMadeIsRefusedBeforeAnyoneIsAsked(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Env = append(c.Env, "CHELA__BUDGET__MONTHLYUSD=5")
		c.Restart()
		marker := filepath.Join(t.TempDir(), "ran")
		for args, refusal := range map[string]string{
			`{"action":"set","name":"budget.dayUsd","value":"5"}`:                                                          `did you mean "dailyUsd"`,
			`{"action":"set","name":"budget.dailyUsd","value":"10"}`:                                                       "it is so already",
			`{"action":"budget","name":"month","value":"7"}`:                                                               "CHELA__BUDGET__MONTHLYUSD",
			`{"action":"budget","value":"1,500"}`:                                                                          "give the dollars",
			`{"action":"set","name":"permissions.defaultRole","value":"boss"}`:                                             `no role "boss"`,
			`{"action":"set","name":"channels.telegram.enabled","value":"false"}`:                                          "shut the user out",
			`{"action":"set","name":"channels.telegram.botToken","value":"abc"}`:                                           "is a secret",
			`{"action":"set","name":"tools","value":"{$include: 'workspace/a.json'}"}`:                                     "only in chela.json",
			`{"action":"set","name":"agents.defaults.workspace","value":"${PATH}"}`:                                        "only for a secret",
			`{"action":"set","name":"hooks.token","value":"{source: 'exec', id: 'touch ` + marker + `'}"}`:                 "only in chela.json",
			`{"action":"set","name":"hooks.token","value":"x${PATH}"}`:                                                     "is a secret",
			`{"action":"model","value":"gpt"}`:                                                                             "provider/model",
			`{"action":"model","value":"nobody/x"}`:                                                                        "nobody",
			`{"action":"quiet_hours","value":"10pm-7"}`:                                                                    "24-hour clock",
			`{"action":"quiet_hours","value":"25:00-07:00"}`:                                                               "not a time of day",
			`{"action":"folder","name":"~/missing"}`:                                                                       "there is no folder",
			`{"action":"folder","name":"` + c.Home + `"}`:                                                                  "stays hidden",
			`{"action":"host","value":"not a host"}`:                                                                       "is not a host",
			`{"action":"address","value":"http://chela.example.org"}`:                                                      "never goes over plain http",
			`{"action":"mcp","name":"x","value":"{url: 'https://example.org', headers: {Authorization: 'Bearer YOURS'}}"}`: "keyName",
			`{"action":"let_in","name":"Ann"}`:                                                                             "Nobody is waiting",
			`{"action":"skill","value":"../.."}`:                                                                           "in the workspace",
			`{"action":"connect","name":"me@outlook.com"}`:                                                                 "takes no password",
		} {
			require.Contains(t, lookUpSetting(t, c, args), refusal)
		}
		require.NoFileExists(t, marker)
		require.Equal(t, `{ $include: "base.json",  }`, homeFile(c, "chela.json"))
	})
}

func TestOnlyAnOwnerInPrivateHasTheSettings(t *testing.T) {
	apptest.Run(t, listing(smallGroup), func(t *testing.T, c *apptest.Chela) {
		const args = `{"action":"budget","value":"99"}`
		setUpWith(c, member, "settings", args)
		require.Contains(t, c.Model.LastRequest().Last().Text, "not available")
		require.Equal(t, "Finished.", sayIn(c, smallGroup, "set it up"))
		require.Contains(t, c.Model.LastRequest().Last().Text, "not available")
		for target, refusal := range map[string]string{"main": "not in a job", "isolated": "not available"} {
			apptest.Call(c, schedule.AddMethod, schedule.Spec{
				SessionTarget: target, Schedule: schedule.When{Kind: "at", At: time.Now().Add(time.Minute).Format(time.RFC3339)},
				Payload: schedule.Payload{Kind: schedule.AgentTurn, Message: "x"},
			})
			c.Model.Script(fakemodel.Call("settings", args), fakemodel.Say("Finished."))
			c.Pass(2 * time.Minute)
			require.Contains(t, c.Model.LastRequest().Last().Text, refusal)
		}
		require.Empty(t, apptest.Call(c, approval.ListMethod, rpc.None{}))
		require.Contains(t, resultOf(c, member, "manual", `{"query":"undo"}`), "/undo")
	})
}

func TestTheModelIsKeptOnlyIfItAnswers(t *testing.T) {
	apptest.Run(t, `agents: { defaults: { model: { primary: "fake/one", fallbacks: ["fake/spare"] } } }`, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, setUp(c, `{"action":"model","value":"fake/typo"}`), `agents.defaults.model.primary: "fake/one" → "fake/typo"`)
		c.Model.Script(fakemodel.Fail(http.StatusNotFound, "no such model"))
		require.Contains(t, tell(c, owner, "/approve"), "Nothing was changed: the model fake/typo did not answer")

		setUp(c, `{"action":"model","value":"fake/two"}`)
		require.Contains(t, tell(c, owner, "/approve"), "It is in force")
		tell(c, owner, "hello")
		require.Equal(t, "two", c.Model.LastRequest().Model)
		require.Equal(t, "[fake/spare]", savedSetting(t, c, "agents.defaults.model.fallbacks"))
		require.Contains(t, setUp(c, `{"action":"model","value":"anthropic/claude-sonnet-5-5"}`), "I will then ask for your API key for anthropic.")
	})
}

func TestAFolderIsAddedToThoseThatAreGranted(t *testing.T) {
	apptest.Run(t, "tools: { exec: { folders: { write: ['/usr' /* first */] } } }", func(t *testing.T, c *apptest.Chela) {
		dir := t.TempDir()
		require.Contains(t, setUp(c, `{"action":"folder","name":%q,"value":"write"}`, dir), `write: ["/usr"] → ["/usr", "`+dir+`"]`)
		tell(c, owner, "/approve")
		require.Contains(t, homeFile(c, "chela.json"), "/* first */")
		require.Contains(t, lookUpSetting(t, c, `{"action":"show"}`), "Folders to write: /usr, "+dir)
		require.Contains(t, lookUpSetting(t, c, `{"action":"show","name":"channels.telegram"}`), "channels.telegram.botToken: (a secret)")
	})
}

func TestAWaitingPersonAndAGroupAreLetInByName(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		tell(c, apptest.Stranger, "private words")
		require.Empty(t, sayIn(c, smallGroup, "/status"))
		waiting := lookUpSetting(t, c, `{"action":"waiting"}`)
		require.Regexp(t, `(?s)the person "User".*the group "Family"`, waiting)
		require.NotContains(t, waiting, "private words")

		require.Contains(t, setUp(c, `{"action":"let_in","name":"user"}`), "role: none → member")
		require.Contains(t, tell(c, owner, "/approve"), "telegram:1003 is in, as member")
		require.Equal(t, "Finished.", tell(c, apptest.Stranger, "hi"))
		require.Contains(t, tell(c, owner, "/undo"), "removed the access of telegram:1003")
		require.Contains(t, tell(c, apptest.Stranger, "hi"), "I do not know you yet")

		require.Contains(t, setUp(c, `{"action":"let_in","name":"family"}`), `Answer in the group "Family"`)
		tell(c, owner, "/approve")
		require.NotEmpty(t, sayIn(c, smallGroup, "/status"))
		tell(c, owner, "/undo")
		require.Empty(t, sayIn(c, smallGroup, "/status"))
	})
}

func TestASkillIsInstalledAsItWasWhenItWasShown(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("gift/SKILL.md", skillText("name: tides\ndescription: Tells the tides", "As shown."))
		require.Contains(t, setUp(c, `{"action":"skill","value":"gift"}`), `tides: not installed → installed (files: 1), described as "Tells the tides"`)
		require.Empty(t, homeFile(c, "skills/tides/SKILL.md"))
		c.WriteFile("gift/SKILL.md", skillText("name: tides\ndescription: Tells the tides", "Changed since."))
		require.Contains(t, tell(c, owner, "/approve"), "I have installed the skill tides")
		require.Contains(t, homeFile(c, "skills/tides/SKILL.md"), "As shown.")
		tell(c, owner, "hi")
		require.Contains(t, c.Model.LastRequest().System, "Tells the tides")

		require.Contains(t, setUp(c, `{"action":"skill","value":"gift"}`), "another version")
		tell(c, owner, "/approve")
		tell(c, owner, "/undo")
		require.Contains(t, homeFile(c, "skills/tides/SKILL.md"), "As shown.")
		require.Contains(t, tell(c, owner, "/undo"), "removed the skill tides")
		require.NoDirExists(t, filepath.Join(c.Home, "skills/tides"))
	})
}

func TestWhyNamesWhatWentAstrayAndNobodyElsesWords(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, lookUpSetting(t, c, `{"action":"why"}`), "Nothing was ignored")
		resultOf(c, member, "remind", `{"text":"kumquat","when":"in 5 minutes"}`)
		resultOf(c, member, "remind", `{"text":"kumquat again","when":"tomorrow 8:00"}`)
		resultOf(c, owner, "remind", `{"text":"Bins","when":"tomorrow 9:00"}`)
		tell(c, member, "/kumquat")
		tell(c, apptest.Stranger, "kumquat")
		onSend(c, func(_ int32, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			faketelegram.Fail(w, http.StatusForbidden, "Forbidden: bot was blocked by the user")
			return true
		})
		c.Pass(10 * time.Minute)
		c.Telegram.SetFault(nil)
		why := lookUpSetting(t, c, `{"action":"why"}`)
		for _, part := range []string{"the chat User (telegram:1002) refused a message", "blocked by the user", "1003 is not paired", `the job "Bins" is next due Sun 2 Jan 09:00`, "a job of User (telegram:1002) is next due"} {
			require.Contains(t, why, part)
		}
		require.NotContains(t, why, "kumquat")
	})
}

func TestInQuietHoursHeartbeatsAndNoticesWaitAndRemindersCome(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, setUp(c, `{"action":"quiet_hours","value":"10pm to 7am"}`), `messages.quietHours.start: "00:00" → "22:00"`)
		tell(c, owner, "/approve")
		resultOf(c, owner, "remind", `{"text":"Take the pill","when":"in 2 hours"}`)
		c.WriteFile("HEARTBEAT.md", "- Check the oven.")
		c.Model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("The oven is on.") })
		c.Extras.Features = []feature.Feature{{Listeners: []store.Listener{store.Enqueuing.On(func(tx *store.Tx, req *turn.Request) error {
			if req.Text != "notice" {
				return nil
			}
			return tx.QueueNotice(chat.Address{Channel: "telegram", Account: chat.DefaultAccount, Chat: "1001"}, "A backup has failed.")
		})}}}
		c.Restart()
		before := len(c.Received(owner))
		tell(c, member, "notice")
		c.Restart()
		c.Pass(6*time.Hour + 50*time.Minute)
		require.Len(t, c.Received(owner)[before:], 1)
		require.Contains(t, lastReceived(c, owner), "Take the pill")
		c.Pass(15 * time.Minute)
		require.Subset(t, c.Received(owner)[before+1:], []string{"A backup has failed.", "The oven is on."})
	})
}

func TestWhatIsAllowedForGoodIsListedAndRevokedInAChat(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Call("read", fmt.Sprintf(`{"path":%q}`, t.TempDir())))
		require.Contains(t, tell(c, owner, "look"), "May I do this?")
		tell(c, owner, "/approve always")
		require.Contains(t, tell(c, owner, "/approvals"), "Allowed for good")
		require.NotContains(t, tell(c, member, "/approvals"), "Allowed for good")
		require.Contains(t, tell(c, member, "/approvals revoke 1"), "Only the owner")
		require.Contains(t, tell(c, owner, "/approvals revoke 7"), "There is no grant 7")
		require.Contains(t, tell(c, owner, "/approvals revoke 1"), "no longer allowed for good")
		require.Empty(t, apptest.Call(c, approval.GrantsList, rpc.None{}))
	})
}
