package app_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/lists"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/data/undo"
	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/dashboard"
	"github.com/chela-agent/chela/internal/ops/settings"
	"github.com/chela-agent/chela/internal/personal/calendar"
	"github.com/chela-agent/chela/internal/personal/people"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakedav"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

const withAddress = `gateway: { publicOrigin: "` + publicOrigin + `" }`

func callAs[Params, Result any](t *testing.T, client *rpc.Client, method rpc.Method[Params, Result], params Params) Result {
	t.Helper()
	result, err := method.Call(t.Context(), client, params)
	require.NoError(t, err)
	return result
}

func refusalOf[Params, Result any](t *testing.T, client *rpc.Client, method rpc.Method[Params, Result], params Params) string {
	t.Helper()
	_, err := method.Call(t.Context(), client, params)
	require.Error(t, err)
	return err.Error()
}

// admitGuest lets the stranger in by a pairing, which can be changed and revoked.
func admitGuest(c *apptest.Chela, role turn.Role) {
	c.Chat(guest, "hello")
	apptest.Call(c, accounts.PairingApprove, accounts.PairingParams{Code: apptest.Call(c, accounts.PairingList, accounts.PairingFilter{})[0].Code, Role: role})
}

func reminderIn(when, text string) schedule.Spec {
	return schedule.Spec{Schedule: schedule.When{At: when}, Payload: schedule.Payload{Kind: schedule.Reminder, Text: text}}
}

func TestNoMethodGivesASignedInMemberAnythingOfAnothers(t *testing.T) {
	// The marker is in all that the others have, and in no parameter but a search's.
	const marker = "rhubarb"
	const feed = `, connections: { theirs: { kind: "ics", url: "http://` + marker + `.test/a.ics" } }, `
	apptest.Run(t, withAddress+feed+listing(smallGroup), func(t *testing.T, c *apptest.Chela) {
		admitGuest(c, turn.Member)
		c.Telegram.Event("message", fmt.Sprintf(`"message_id":7,"chat":{"id":%d,"type":"group"},"from":{"id":%d},"text":"@fake_bot hi"`, smallGroup, member))
		c.Pass(time.Minute)
		sayIn(c, smallGroup, "@fake_bot "+marker)
		type belongings struct{ job, list, change string }
		var others []belongings
		var browsers []*rpc.Client
		for _, user := range []int64{owner, guest} {
			browser := c.SignIn(user)
			c.Chat(user, marker)
			callAs(t, browser, gateway.AgentRun, gateway.RunParams{Message: marker, Session: "web", Files: []gateway.SentFile{{Name: marker + ".txt", Content: "aGk="}}})
			callAs(t, browser, memory.SetMethod, memory.NoteEdit{Path: "memory/note.md", Text: marker})
			job := callAs(t, browser, schedule.AddMethod, reminderIn("48h", marker))
			list := callAs(t, browser, lists.ChangeMethod, lists.Change{Action: "make", Text: marker})
			change := callAs(t, browser, undo.ListMethod, undo.ListParams{}).Turns[0]
			others, browsers = append(others, belongings{job.ID, list.ID, fmt.Sprint(change.ID)}), append(browsers, browser)
		}
		c.Model.Script(fakemodel.Call("exec", `{"command":"echo `+marker+`","elevated":true}`))
		waiting := callAs(t, browsers[0], gateway.AgentRun, gateway.RunParams{Message: marker, Session: "asks", Style: gateway.Style{Wait: new(false)}})
		c.Pass(time.Second)
		question := apptest.Call(c, approval.ListMethod, rpc.None{})[0].ID
		theirs := func() (all []string) {
			for _, browser := range browsers {
				for _, method := range []string{"cron.list", "lists.list", "changes.list", "files.list", "approvals.list", "connections.list"} {
					all = append(all, request(t, c, "POST /rpc", `{"jsonrpc":"2.0","id":1,"method":"`+method+`"}`, "Authorization", "Bearer "+browser.Token).body)
				}
				all = append(all, fmt.Sprint(callAs(t, browser, gateway.SessionsSearch, gateway.SearchQuery{Query: marker})))
			}
			return all
		}
		before := theirs()
		mine := c.SignIn(member)

		group := fmt.Sprintf("agent:main:telegram:group:%d", smallGroup)
		sessions := []string{"", "agent:main:main", "agent:main:web", "agent:main:asks", group, fmt.Sprint("agent:main:telegram:direct:", guest), fmt.Sprint("agent:main:api:telegram%3a", guest, ":web")}
		answered := map[string]bool{}
		for _, method := range apptest.Call(c, gateway.MethodsList, rpc.None{}).Methods {
			if !method.AnyRole && !method.AnyPerson {
				answer := request(t, c, "POST /rpc", `{"jsonrpc":"2.0","id":1,"method":"`+method.Name+`"}`, "Authorization", "Bearer "+mine.Token)
				require.Contains(t, answer.body, "needs the owner's token", method.Name)
				continue
			} else if method.Name == dashboard.SignOutMethod.Name {
				continue
			}
			for i, session := range sessions {
				of, area := others[i%2], strings.Split(method.Name, ".")[0]
				values := map[string]string{
					"key": session, "sessionKey": session, "session_id": session, "session": session, "query": marker, "runId": string(waiting.Run), "verdict": "allowed",
					"id": map[string]string{"cron": of.job, "lists": of.list, "approvals": question, "connections": "theirs"}[area], "action": "delete",
					"uri": []string{"chela://memory/memory/note.md", "chela://sessions/" + session}[i%2], "path": "memory/note.md", "message": "/status", "idempotencyKey": method.Name + session,
				}
				params := map[string]codec.Raw{}
				for _, name := range method.Params {
					switch {
					case name == "id" && area == "changes":
						params[name] = codec.Raw(of.change)
					case name == "keys":
						params[name] = codec.Raw(fmt.Sprintf("[%q]", session))
					case values[name] != "":
						params[name] = codec.Raw(fmt.Sprintf("%q", values[name]))
					}
				}
				encoded, err := codec.Marshal(params)
				require.NoError(t, err)
				answer := request(t, c, "POST /rpc", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method.Name, encoded), "Authorization", "Bearer "+mine.Token)
				require.NotContains(t, answer.body, marker, "%s %s", method.Name, encoded)
				answered[method.Name] = answered[method.Name] || strings.Contains(answer.body, `"result"`)
			}
		}
		for _, name := range []string{"sessions.search", "sessions.list", "memory.search", "cron.list", "approvals.list", "lists.list", "files.list", "agent.run"} {
			require.True(t, answered[name], name)
		}
		require.Equal(t, before, theirs(), "nothing of theirs has changed")
		for _, session := range callAs(t, mine, gateway.SessionsList, gateway.SessionQuery{}).Sessions {
			require.Regexp(t, fmt.Sprintf(`^agent:main:(telegram:direct:%d$|api:telegram%%3a%[1]d:)`, member), string(session.Key))
		}
	})
}

func TestASignedInBrowserIsThePersonOfItsChat(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		c.Chat(member, "from the phone")
		c.Chat(member, "/list add packing: socks")
		dad := c.SignIn(member)
		me := callAs(t, dad, dashboard.MeMethod, rpc.None{})
		require.Equal(t, dashboard.Me{
			User: "telegram:1002", Name: "Dad", Role: turn.Member, Zone: "America/New_York", Home: "telegram:direct:1002", Prefix: "api:telegram%3a1002:",
			Schedules: true, Lists: true, Memory: true, Connections: true,
		}, me)
		require.Equal(t, "Europe/Berlin", callAs(t, c.SignIn(owner), dashboard.MeMethod, rpc.None{}).Zone)
		require.Equal(t, "socks", callAs(t, dad, lists.ListMethod, lists.Ref{}).Items[0].Text)
		require.Contains(t, callAs(t, dad, gateway.AgentRun, gateway.RunParams{Message: "/dashboard"}).Text, "in a direct chat")

		callAs(t, dad, gateway.AgentRun, gateway.RunParams{Message: "and from here", Session: me.Home})
		require.Contains(t, fmt.Sprint(c.Model.LastRequest().Messages), "from the phone")
		callAs(t, dad, memory.SetMethod, memory.NoteEdit{Path: "MEMORY.md", Text: "- Likes quince"})
		require.Contains(t, toolResult(c, member, "memory_search", `{"query":"quince"}`), "Likes quince")
		require.Contains(t, toolOver(t, c, dad, "web", "memory_search", `{"query":"quince"}`), "Likes quince")

		callAs(t, dad, schedule.AddMethod, reminderIn("1h", "by the page"))
		toolOver(t, c, dad, "web", "remind", `{"text":"by the model","when":"in 1 hour"}`)
		callAs(t, dad, dashboard.SignOutMethod, rpc.None{})
		refusalOf(t, dad, dashboard.MeMethod, rpc.None{})
		c.Pass(2 * time.Hour)
		require.Regexp(t, `(?s)by the page.*by the model|by the model.*by the page`, strings.Join(c.Received(member), "\n"))
	})
}

func TestASignedInMemberAnswersTheirOwnQuestions(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		dad := c.SignIn(member)
		c.Chat(member, "/list add diary: a secret")
		c.Model.Script(fakemodel.Call("list", `{"action":"share","list":"diary"}`), fakemodel.Say("Shared."))
		callAs(t, dad, gateway.AgentRun, gateway.RunParams{Message: "a mail", Untrusted: true, Style: gateway.Style{Wait: new(false)}})
		c.Pass(time.Second)
		require.Empty(t, apptest.Call(c, approval.ListMethod, rpc.None{}))
		asked := callAs(t, dad, approval.ListMethod, rpc.None{})
		require.Len(t, asked, 1)
		callAs(t, dad, approval.ResolveMethod, approval.Resolution{ID: asked[0].ID, Verdict: store.Allowed})
		c.Pass(time.Second)
		require.True(t, callAs(t, dad, lists.ListMethod, lists.Ref{}).Lists[0].Shared)
	})
}

func TestASignInFollowsTheRoleAndEndsForGood(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		admitGuest(c, turn.Owner)
		person := people.Ref{Person: fmt.Sprint("telegram:", guest)}
		browser := c.SignIn(guest)
		require.Equal(t, []turn.Role{turn.Member, turn.Owner, turn.Viewer}, callAs(t, browser, people.ListMethod, rpc.None{}).Roles)
		apptest.Call(c, people.ChangeMethod, people.Change{Ref: person, Role: turn.Viewer})
		require.Contains(t, refusalOf(t, browser, people.ListMethod, rpc.None{}), "needs the owner's token")
		require.Contains(t, refusalOf(t, browser, lists.ListMethod, lists.Ref{}), "no lists")
		require.Equal(t, turn.Viewer, apptest.Call(c, gateway.TokensList, rpc.None{})[0].Role)

		c.Model.Script(fakemodel.Reply{Text: "late", Delay: time.Minute})
		run := callAs(t, browser, gateway.AgentRun, gateway.RunParams{Message: "go", Style: gateway.Style{Wait: new(false)}}).Run
		c.Pass(time.Second)
		apptest.Call(c, people.RemoveMethod, person)
		require.Equal(t, turn.Stopped, apptest.Call(c, gateway.AgentWait, gateway.WaitParams{Run: string(run)}).Status)
		admitGuest(c, turn.Member)
		refusalOf(t, browser, dashboard.MeMethod, rpc.None{})
		require.Empty(t, apptest.Call(c, gateway.TokensList, rpc.None{}))
	})
}

func TestAnAccountIsTriedBeforeItIsSavedAndIsItsPersonsAlone(t *testing.T) {
	apptest.Run(t, withAddress, func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		d := davChela{c, &fakedav.Server{}, t}
		defer c.Net.Serve("127.0.0.1:5232", d.Server)()
		d.event(fakedav.Personal, "a", "SUMMARY:Dentist|DTSTART:20000102T090000Z|DTEND:20000102T100000Z")
		mum, dad := c.SignIn(owner), c.SignIn(member)
		account := settings.NewAccount{AccountQuery: settings.AccountQuery{Address: "http://127.0.0.1:5232", Username: fakedav.User}, Password: fakedav.Password}
		require.Contains(t, refusalOf(t, dad, settings.ConnectionsAdd, account), "An owner has to approve")
		require.Empty(t, d.Requests())
		require.Contains(t, callAs(t, dad, settings.ConnectionsFind, settings.AccountQuery{Address: "me@fastmail.com"}).Hosts, "imap.fastmail.com")

		require.Contains(t, refusalOf(t, mum, settings.ConnectionsAdd, account), "not those that were shown")
		account.Hosts = callAs(t, mum, settings.ConnectionsFind, account.AccountQuery).Hosts
		wrong := account
		wrong.Password = "wrong"
		require.Contains(t, refusalOf(t, mum, settings.ConnectionsAdd, wrong), "Nothing was saved")
		require.Len(t, callAs(t, mum, settings.ConnectionsAdd, account).Saved, 2)
		require.Contains(t, homeFile(c, ".env"), fakedav.Password)
		require.NotContains(t, homeFile(c, "chela.json"), fakedav.Password)
		require.Equal(t, "Dentist", callAs(t, mum, calendar.NextMethod, rpc.None{}).Events[0].Title)
		require.False(t, apptest.Call(c, calendar.NextMethod, rpc.None{}).Connected)
		require.Empty(t, callAs(t, dad, settings.ConnectionsList, rpc.None{}))

		for _, one := range callAs(t, mum, settings.ConnectionsList, rpc.None{}) {
			require.Contains(t, refusalOf(t, dad, settings.ConnectionsRemove, settings.ConnectionRef{ID: one.ID}), "no connection")
			callAs(t, mum, settings.ConnectionsRemove, settings.ConnectionRef{ID: one.ID})
		}
		require.Empty(t, callAs(t, mum, settings.ConnectionsList, rpc.None{}))
		require.NotContains(t, homeFile(c, ".env"), fakedav.Password)
	})
}

func TestAChangesDiffOutlastsLaterChangesAndItsUndo(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, c *apptest.Chela, _ string) {
		for _, text := range []string{"milk\n", "milk\ntea\n", "tea\n"} {
			turnOfCalls(c, owner, "write", writingFile("list.md", text))
		}
		linesOf := func(id int64) []string { return apptest.Call(c, undo.DiffMethod, undo.DiffParams{ID: id})[0].Lines[1:] }
		require.Equal(t, []string{" milk", "+tea"}, linesOf(2))
		require.Equal(t, []string{"-milk", " tea"}, linesOf(3))
		report := apptest.Call(c, undo.UndoMethod, undo.Choice{ID: 3})
		require.Equal(t, []string{"-milk", " tea"}, linesOf(3))
		require.Equal(t, report.UndoID, apptest.Call(c, undo.ListMethod, undo.ListParams{}).Turns[1].UndoneBy)
	})
}

func TestPeopleWhomTheConfigLetsInAreListedWithTheirRole(t *testing.T) {
	apptest.Run(t, `permissions: { defaultRole: "viewer", roles: { cook: {} } }, channels: { telegram: { allowFrom: ["77"] } }`, func(t *testing.T, c *apptest.Chela) {
		roster := apptest.Call(c, people.ListMethod, rpc.None{})
		const user = "telegram:77"
		require.Contains(t, roster.People, people.Member{User: user, Users: []string{user}, Name: user, Role: turn.Viewer, Chats: []string{user}, InConfig: true})
		require.Equal(t, []turn.Role{"cook", turn.Member, turn.Owner, turn.Viewer}, roster.Roles)
	})
}
