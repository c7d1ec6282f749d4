package app_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

const helperRole = `permissions: {roles: {helper: {tools: ["*"], subagents: ["*"]}}}`

func holderOf(c *apptest.Chela, name string, role turn.Role) *rpc.Client {
	client := c.Client()
	client.Token = apptest.Call(c, gateway.TokensCreate, gateway.TokenParams{Name: name, Role: role}).Secret
	return client
}

// toolOver makes the model call a tool in a session over the API, and returns the tool's result.
func toolOver(t *testing.T, c *apptest.Chela, client *rpc.Client, session, name, args string) string {
	c.Model.Script(fakemodel.Call(name, args), fakemodel.Say("ok"))
	_, err := gateway.AgentRun.Call(t.Context(), client, gateway.RunParams{Message: "go", Session: session})
	require.NoError(t, err)
	return c.Model.LastRequest().Last().Text
}

func pairStranger(c *apptest.Chela, role turn.Role) {
	c.Chat(apptest.Stranger, "hello")
	code := apptest.Call(c, accounts.PairingList, accounts.PairingFilter{})[0].Code
	apptest.Call(c, accounts.PairingApprove, accounts.PairingParams{Code: code, Role: role})
	c.Pass(time.Second)
}

func TestEveryoneButOwnersSharesHalfOfTheBudget(t *testing.T) {
	apptest.Run(t, dollarACall, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(costing(1000))
		require.Equal(t, "ok", c.Chat(apptest.Member, "hi"))
		guest := holderOf(c, "guest", turn.Member)
		var all sync.WaitGroup
		for i := range 12 {
			all.Go(func() {
				if _, err := gateway.AgentRun.Call(t.Context(), guest, gateway.RunParams{Message: "hi", Session: fmt.Sprint(i)}); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		require.Len(t, c.Model.Requests(), 5)
		require.Contains(t, c.Chat(apptest.Member, "hi"), "is used up for today, so I cannot answer. It starts again tomorrow")
		require.Contains(t, c.Chat(apptest.Member, "/usage"), "Today: $5.00 of $5.00")
		require.Len(t, c.Received(owner), 1)
		require.Contains(t, c.Received(owner)[0], "budget.othersPercent")

		askAtOnce(t, c, 5)
		require.Len(t, c.Model.Requests(), 10, "the other half is the owner's")
		c.Chat(owner, "/budget 12")
		require.Equal(t, "ok", c.Chat(apptest.Member, "hi"), "the share follows the cap")
		require.Contains(t, c.Chat(apptest.Member, "hi"), "used up")
		c.Pass(24 * time.Hour)
		require.Equal(t, "ok", c.Chat(apptest.Member, "hi"))
	})
}

func TestTheOwnerSeesHowEachShareStands(t *testing.T) {
	apptest.Run(t, dollarACall+`, budget: {roles: {member: {monthlyUsd: 30}}, people: {"telegram:1002": {dailyUsd: 3}, "telegram:7": {dailyUsd: 0.001}}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(costing(1000))
		c.Chat(apptest.Member, "hi")
		report := c.Chat(owner, "/budget")
		require.Contains(t, report, "For everyone but owners. Today: $1.00 of $5.00")
		require.Contains(t, report, "For the role member. This month: $1.00 of $30.00")
		require.Contains(t, report, "For telegram:1002. Today: $1.00 of $3.00")
		require.Contains(t, report, "For telegram:7. Today: $0.00 of $0.001")
		require.Contains(t, apptest.Call(c, budget.CostMethod, budget.UsageQuery{}).Shares, budget.ShareCap{Whose: "telegram:1002", Cap: budget.Cap{Kind: budget.Day, Limit: 3, Used: 1}})
	})
}

func TestARevokedTokenIsAnsweredLikeAnyWrongOneAndSentToTheOwner(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		client := holderOf(c, "app", turn.Member)
		apptest.Call(c, gateway.TokensRevoke, gateway.TokenParams{Name: "app"})
		_, revoked := gateway.AgentRun.Call(t.Context(), client, gateway.RunParams{Message: "hi"})
		require.ErrorContains(t, revoked, "Ask the owner for one")
		client.Token = "never-issued"
		_, wrong := gateway.AgentRun.Call(t.Context(), client, gateway.RunParams{Message: "hi"})
		require.EqualError(t, wrong, revoked.Error())
	})
}

func TestCapsByRoleAndPersonCountSubagentsAndJobs(t *testing.T) {
	for key, caps := range map[string]string{
		"budget.roles.helper":         `budget: {othersPercent: 100, roles: {helper: {dailyUsd: 5}}}`,
		"budget.people.telegram:1002": `budget: {othersPercent: 100, people: {"telegram:1002": {monthlyUsd: 5}}}`,
		"budget.people.kim":           `budget: {othersPercent: 100, people: {kim: {dailyUsd: 5}}}, session: {identityLinks: {kim: ["telegram:1002", "slack:U1"]}}`,
	} {
		t.Run(key, func(t *testing.T) {
			apptest.Run(t, dollarACall+","+helperRole+`, channels: {telegram: {userRoles: {"1002": "helper"}, allowFrom: [1003]}},`+caps, func(t *testing.T, c *apptest.Chela) {
				c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
					reply := costing(1000)(r)
					if strings.HasSuffix(r.Last().Text, "delegate") {
						reply.Calls = tasks("count").Calls
					}
					return reply
				})
				c.Chat(apptest.Member, "delegate")
				require.Len(t, c.Model.Requests(), 3)
				c.Model.Script(scheduling(`{"schedule":{"kind":"every","everyMs":3600000},"payload":{"kind":"agentTurn","message":"look"}}`), fakemodel.Reply{Text: "set"})
				c.Chat(apptest.Member, "every hour")
				c.Pass(12 * time.Hour)
				require.Contains(t, strings.Join(c.Received(apptest.Member), "\n"), "is used up for")
				require.Equal(t, 1, strings.Count(strings.Join(c.Received(owner), "\n"), key))
				rows := apptest.Call(c, budget.CostMethod, budget.UsageQuery{By: "user"}).Rows
				require.Len(t, rows, 1)
				require.InDelta(t, 4.5, rows[0].Dollars, 0.5, "the job has run once")
				require.Equal(t, "ok", c.Chat(apptest.Stranger, "hi"))
			})
		})
	}
}

func TestACapThatWouldHoldNobodyIsRefused(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		require.ErrorContains(t, c.Reconfigure(`budget: {roles: {membr: {dailyUsd: 1}}}`), "budget.roles.membr")
		require.ErrorContains(t, c.Reconfigure(`budget: {people: {"1002": {dailyUsd: 1}}}`), "budget.people.1002")
	})
}

func TestRevokingEndsAllOfAPersonsWorkAtOnce(t *testing.T) {
	withHelper := helperRole + `, channels: {telegram: {userRoles: {"1003": "helper"}}}`
	inChat := func(c *apptest.Chela) func(string) {
		return func(text string) { c.Telegram.Say(apptest.Stranger, text) }
	}
	ways := map[string]func(*testing.T, *apptest.Chela) (say func(string), revoke func()){
		"pairing": func(_ *testing.T, c *apptest.Chela) (func(string), func()) {
			pairStranger(c, "helper")
			return inChat(c), func() { apptest.Call(c, accounts.PairingRevoke, accounts.PairingParams{Code: "1003"}) }
		},
		"lesser role": func(_ *testing.T, c *apptest.Chela) (func(string), func()) {
			pairStranger(c, "helper")
			return inChat(c), func() {
				apptest.Call(c, accounts.PairingApprove, accounts.PairingParams{Code: "1003", Role: turn.Viewer})
			}
		},
		"reload": func(t *testing.T, c *apptest.Chela) (func(string), func()) {
			require.NoError(t, c.Reconfigure(withHelper))
			return inChat(c), func() { require.NoError(t, c.Reconfigure(helperRole)) }
		},
		"token": func(t *testing.T, c *apptest.Chela) (func(string), func()) {
			client := holderOf(c, "app", "helper")
			say := func(text string) {
				go func() { _, _ = gateway.AgentRun.Call(t.Context(), client, gateway.RunParams{Message: text}) }()
			}
			return say, func() { apptest.Call(c, gateway.TokensRevoke, gateway.TokenParams{Name: "app"}) }
		},
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, helperRole, func(t *testing.T, c *apptest.Chela) {
				say, revoke := way(t, c)
				c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
					reply := fakemodel.Call("ls", `{}`)
					switch text := r.Last().Text; {
					case strings.HasSuffix(text, "the owner's"):
						reply = fakemodel.Say("done")
					case strings.HasSuffix(text, "first"):
						return fakemodel.Call("sessions_spawn", `{"task":"go on"}`)
					}
					reply.Delay = time.Minute
					return reply
				})
				for _, text := range []string{"first", "second"} {
					say(text)
					c.Pass(5 * time.Second)
				}
				c.Telegram.Say(owner, "the owner's")
				c.Pass(5 * time.Second)
				require.Len(t, c.Model.Requests(), 4, "the turn has asked twice, its subagent and the owner's turn once")
				revoke()
				c.Pass(time.Hour)
				require.Len(t, c.Model.Requests(), 4)
				require.Equal(t, []string{"done"}, c.Received(owner))
				require.Len(t, auditKinds(c, "work.stopped"), 3)
			})
		})
	}
}

func TestRevokingEndsAPendingApproval(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		pairStranger(c, turn.Owner)
		c.Model.Script(fakemodel.Call("exec", `{"command":"touch ran","elevated":true}`))
		require.Contains(t, c.Chat(apptest.Stranger, "go"), "touch ran")
		apptest.Call(c, accounts.PairingRevoke, accounts.PairingParams{Code: "1003"})
		c.Pass(time.Second)
		require.Empty(t, apptest.Call(c, approval.ListMethod, rpc.None{}))
		require.NoFileExists(t, filepath.Join(c.Workspace, "ran"))
		require.Len(t, c.Model.Requests(), 1)
	})
}

func TestWorkThatARestartFindsIsNotResumedForSomeoneWhoWasRemoved(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {allowFrom: [1003]}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(slow(time.Minute))
		c.Telegram.Say(apptest.Stranger, "hi")
		c.Pass(5 * time.Second)
		c.Kill()
		c.Configure("")
		c.Start()
		c.Pass(time.Hour)
		require.Len(t, c.Model.Requests(), 1)
		require.Contains(t, lastReceived(c, apptest.Stranger), "Your access has changed")
	})
}

func TestATokenUnderARevokedOnesNameStartsEmpty(t *testing.T) {
	apptest.Run(t, helperRole, func(t *testing.T, c *apptest.Chela) {
		first := holderOf(c, "app", "helper")
		toolOver(t, c, first, "", "write", `{"path":"a.txt","content":"zeppelin"}`)
		toolOver(t, c, first, "", "memory_save", `{"text":"zeppelin","path":"MEMORY.md"}`)
		toolOver(t, c, first, "", "cron", `{"action":"add","job":{"name":"zeppelin","schedule":{"kind":"every","everyMs":3600000},"payload":{"kind":"agentTurn","message":"look"}}}`)
		require.Len(t, allJobs(c), 1)
		apptest.Call(c, gateway.TokensRevoke, gateway.TokenParams{Name: "app"})

		second := holderOf(c, "app", "helper")
		c.Forget()
		for name, args := range map[string]string{"read": `{"path":"a.txt"}`, "memory_search": `{"query":"zeppelins"}`, "cron": `{"action":"list"}`, "sessions_history": `{"sessionKey":"api:app:main"}`} {
			require.NotContains(t, toolOver(t, c, second, "", name, args), "zeppelin", name)
			require.NotContains(t, c.Model.LastRequest().System, "zeppelin")
		}
		require.NotContains(t, historyText(c.Model.Requests()[0]), "Saved")
		_, err := gateway.SessionsHistory.Call(t.Context(), second, gateway.HistoryQuery{SessionRef: gateway.SessionRef{Key: "agent:main:api:app:main"}})
		require.ErrorContains(t, err, "There is no session")
		c.Forget()
		c.Pass(2 * time.Hour)
		require.Empty(t, c.Model.Requests(), "the old token's job has run")

		require.NotEmpty(t, apptest.Call(c, gateway.SessionsHistory, gateway.HistoryQuery{SessionRef: gateway.SessionRef{Key: "api:app:main"}}).Entries)
		kept, _ := filepath.Glob(filepath.Join(c.Home, "people", "main", "*", "a.txt"))
		require.Len(t, kept, 1)
	})
}

func TestAllowedRangesAreTheOwners(t *testing.T) {
	apptest.Run(t, helperRole+`, channels: {telegram: {userRoles: {"1002": "helper"}}}, tools: {exec: {network: {allowRanges: ["127.0.0.1"], allowHosts: ["*"]}}}`, func(t *testing.T, c *apptest.Chela) {
		defer c.Net.Serve("127.0.0.1:9100", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the printer") }))()
		const fetch = `{"url":"http://127.0.0.1:9100/"}`
		require.Contains(t, useMemory(c, owner, "web_fetch", fetch), "the printer")
		// The owner's connection is still open.
		require.Contains(t, useMemory(c, apptest.Member, "web_fetch", fetch), "only an owner can reach")
	})
}

func TestATurnInAnotherPersonsSessionReachesNothingPrivate(t *testing.T) {
	const settings = `permissions: {roles: {helper: {tools: ["*"]}, auditor: {tools: ["*"], sessions: "all"}}}, channels: {telegram: {userRoles: {"1002": "helper"}}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		auditor, app := holderOf(c, "auditor", "auditor"), holderOf(c, "app", "helper")
		c.WriteFile("USER.md", "zeppelin")
		for _, args := range [][2]string{{"write", `{"path":"a.txt","content":"zeppelin"}`}, {"memory_save", `{"text":"zeppelin","path":"MEMORY.md"}`}} {
			useMemory(c, owner, args[0], args[1])
			useMemory(c, apptest.Member, args[0], args[1])
			toolOver(t, c, auditor, "api:auditor:own", args[0], args[1])
			toolOver(t, c, app, "", args[0], args[1])
		}
		for _, user := range []int64{owner, apptest.Member} {
			c.Chat(user, "my zeppelin")
			c.Chat(user, "/new")
		}
		askIn(c, "diary", "my zeppelin")
		visits := map[string]*rpc.Client{"telegram:direct:1002": c.Client(), "api:app:unused": c.Client(), "main": auditor}
		for session, client := range visits {
			for name, args := range map[string]string{
				"read": `{"path":"a.txt"}`, "grep": `{"pattern":"zep+elin"}`, "memory_get": `{"path":"MEMORY.md"}`,
				"memory_search": `{"query":"my"}`, "sessions_history": `{"sessionKey":"diary"}`,
			} {
				require.NotContains(t, toolOver(t, c, client, session, name, args), "zeppelin", "%s in %s", name, session)
				require.NotContains(t, c.Model.LastRequest().System, "zeppelin", session)
			}
		}
		// Each still has their own, also in a session in which a guest was first to write.
		require.Contains(t, useMemory(c, owner, "read", `{"path":"a.txt"}`), "zeppelin")
		require.Contains(t, useMemory(c, apptest.Member, "read", `{"path":"a.txt"}`), "zeppelin")
		require.Contains(t, toolOver(t, c, app, "unused", "read", `{"path":"a.txt"}`), "zeppelin")
		require.Equal(t, "api:app", apptest.Call(c, gateway.SessionsHistory, gateway.HistoryQuery{SessionRef: gateway.SessionRef{Key: "api:app:unused"}}).User)
		require.Contains(t, toolOver(t, c, holderOf(c, "laptop", turn.Owner), "diary", "read", `{"path":"a.txt"}`), "zeppelin")
	})
}
