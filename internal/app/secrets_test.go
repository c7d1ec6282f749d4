package app_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/heartbeat"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/safety/approval"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/samplekey"
)

var keyHandle = regexp.MustCompile(`\[redacted secret \w+\]`)

// requireNowhere looks for a key in all that the model and the owner's chat got, in the log, and
// in each file of the home folder but those that are named. That covers the database and its mirror.
func requireNowhere(t *testing.T, c *apptest.Chela, key string, except ...string) {
	t.Helper()
	c.Pass(time.Minute)
	part := key[len(key)-20:]
	for _, r := range c.Model.Requests() {
		require.NotContains(t, string(r.Body), part)
	}
	require.NotContains(t, c.Log()+strings.Join(c.Received(owner), "\n"), part)
	require.NoError(t, filepath.WalkDir(c.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		// Undo has exact copies of the files that were changed.
		isCopy := len(except) > 0 && strings.HasPrefix(path, filepath.Join(c.Home, "undo"))
		if strings.Contains(string(data), part) && !isCopy {
			require.Contains(t, except, entry.Name(), path)
		}
		return err
	}))
}

// tell sends a message, and returns all that comes back.
func tell(c *apptest.Chela, user int64, text string) string {
	before := len(c.Received(user))
	c.Telegram.Say(user, text)
	c.Pass(10 * time.Second)
	return strings.Join(c.Received(user)[before:], "\n")
}

func TestAPastedKeyIsTakenOutAndAnOwnerCanKeepIt(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		key, other := samplekey.Anthropic("a"), samplekey.GitHub("b")
		require.Contains(t, tell(c, owner, "My key is "+key+"."), "/secret keep NAME")
		require.Equal(t, "My key is "+secret.Mask+".", fakemodel.Unstamped(c.Model.LastRequest().Last().Text))

		told := tell(c, apptest.Member, "mine: "+other)
		require.Contains(t, told, "I took what looks like a key out")
		require.NotContains(t, told, "/secret")
		require.Contains(t, tell(c, apptest.Member, "/secret keep MY_KEY"), "Only the owner")
		requireNowhere(t, c, key)
		requireNowhere(t, c, other)

		asked := len(c.Model.Requests())
		require.NoError(t, c.Reconfigure(`tools: {maxResultBytes: 9000}`))
		require.Contains(t, tell(c, owner, "/secret keep HTTPS_PROXY"), "ends in _KEY")
		require.Contains(t, tell(c, owner, "/secret keep WORK_KEY"), "${WORK_KEY}")
		require.Contains(t, c.ReadFile("../.env"), "WORK_KEY='"+key+"'\n")
		require.Contains(t, tell(c, owner, "/secret keep AGAIN_KEY"), "I hold no key")
		require.Equal(t, []string{"secret.kept by telegram:" + fmt.Sprint(owner)}, auditKinds(c, "secret"))
		requireNowhere(t, c, key, ".env")

		require.NoError(t, c.Reconfigure(`skills: {entries: {work: {apiKey: "${WORK_KEY}", hosts: ["a.test"]}}}`))
		told = tell(c, owner, "/secret keep WORK_KEY "+other)
		require.Contains(t, told, "set already")
		require.Contains(t, told, "Delete your message")
		require.Contains(t, tell(c, owner, "/secret replace WORK_KEY"), "I have kept")
		require.NotContains(t, c.ReadFile("../.env"), key)
		requireNowhere(t, c, other, ".env")

		unknown := samplekey.Random("c", samplekey.Alnum, 24)
		require.Contains(t, tell(c, owner, "/secret keep ODD_KEY "+unknown), "put it in .env")
		requireNowhere(t, c, unknown)
		require.Len(t, c.Model.Requests(), asked)
	})
}

func TestPastedKeysAreHeldForAQuarterOfAnHour(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		first, second := samplekey.GitHub("a"), samplekey.GitHub("b")
		for _, lose := range []func(){func() { c.Pass(15 * time.Minute) }, c.Restart, func() { tell(c, owner, "/secret drop") }} {
			tell(c, owner, first)
			lose()
			require.Contains(t, tell(c, owner, "/secret keep A_KEY"), "paste it again")
		}
		require.Contains(t, tell(c, owner, first+" and "+second), "2 keys")
		c.Pass(14 * time.Minute)
		require.Contains(t, tell(c, owner, "/secret keep A_KEY"), "Give a name for each")
		require.Contains(t, tell(c, owner, "/secret keep - B_KEY"), "I have kept B_KEY")
		require.Contains(t, c.ReadFile("../.env"), "B_KEY='"+second+"'")
		requireNowhere(t, c, first)
	})
}

func TestNoWayInLetsAKeyThrough(t *testing.T) {
	apptest.Run(t, fmt.Sprintf(forumConfig, "")+`, hooks: {enabled: true, token: "`+hookToken+`"}`, func(t *testing.T, c *apptest.Chela) {
		key := samplekey.Anthropic("a")
		post := func(path, body string) { require.Equal(t, http.StatusOK, request(t, c, "POST "+path, body).status) }
		for name, send := range map[string]func(text string){
			"the API": func(text string) { c.Ask(text) },
			"an edit": func(text string) {
				c.Telegram.Event("edited_message", fmt.Sprintf(`"message_id":1,"date":1,"edit_date":2,"chat":{"id":%d,"type":"private"},"from":{"id":%[1]d,"first_name":"A"},"text":%q`, owner, text))
			},
			"a quote": func(text string) {
				c.Telegram.Push(owner, fmt.Sprintf(`"text":"this","reply_to_message":{"message_id":1,"date":1,"chat":{"id":%d,"type":"private"},"text":%q}`, owner, text))
			},
			"a group's context": func(text string) {
				c.Telegram.Post(forum, 7, owner, fmt.Sprintf(`"text":%q`, text))
				c.Telegram.Post(forum, 7, owner, `"text":"@fake_bot well?"`)
			},
			"a webhook": func(text string) {
				callHook(t, c, "agent", fmt.Sprintf(`{"message":%q}`, text), "Authorization", "Bearer "+hookToken)
			},
			"a client's history": func(text string) {
				post("/v1/chat/completions", fmt.Sprintf(`{"model":"chela","messages":[{"role":"system","content":%q},{"role":"user","content":%[1]q},{"role":"assistant","content":%[1]q},{"role":"user","content":"go"}]}`, text))
			},
			"a wake": func(text string) {
				apptest.Call(c, heartbeat.WakeMethod, heartbeat.WakeParams{Text: text, Mode: "next-heartbeat"})
				apptest.Call(c, heartbeat.WakeMethod, heartbeat.WakeParams{Text: "now"})
			},
			"a forward": func(text string) {
				c.Telegram.Push(owner, fmt.Sprintf(`"text":%q,"forward_origin":{"type":"hidden_user","date":1,"sender_user_name":"B"}`, text))
			},
			"steering": func(text string) {
				tell(c, owner, "/queue steer")
				slow := fakemodel.Call("ls", `{}`)
				slow.Delay = time.Minute
				c.Model.Script(slow)
				tell(c, owner, "work")
				require.Contains(t, tell(c, owner, text), "I took")
			},
		} {
			send(name + " has " + key + ", see")
			c.Pass(2 * time.Minute)
			require.Contains(t, string(c.Model.LastRequest().Body), name+" has "+secret.Mask+", see")
		}
		require.Contains(t, tell(c, owner, "/nothing "+key), "I took")
		require.Contains(t, c.Ask("/status "+key).Text, "I took")
		tell(c, owner, "/new")
		require.Contains(t, toolResult(c, owner, "cron", fmt.Sprintf(`{"action":"add","job":{"schedule":{"kind":"every","everyMs":3600000},"payload":{"message":%q}}}`, key)), "cannot hold a key")
		c.Model.Script(fakemodel.Call("task", fmt.Sprintf(`{"description":%q,"subagent_type":"general-purpose"}`, "Use "+key)))
		tell(c, owner, "delegate")
		require.Regexp(t, "Use "+keyHandle.String(), c.Model.LastRequest().Last().Text)
		requireNowhere(t, c, key)
	})
}

func TestAFileKeepsAKeyThatTheModelNeverSees(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		key, made := samplekey.GitHub("a"), samplekey.Private("b")
		c.WriteFile("app.conf", "port=1\ngithub="+key+"\n")
		handle := keyHandle.FindString(toolResult(c, owner, "read", `{"path":"app.conf"}`))
		write := fmt.Sprintf(`{"path":"app.conf","content":"port=2\ngithub=%s\n"}`, handle)
		toolResult(c, owner, "write", write)
		require.Equal(t, "port=2\ngithub="+key+"\n", c.ReadFile("app.conf"))
		toolResult(c, owner, "edit", fmt.Sprintf(`{"path":"app.conf","oldText":"github=%s","newText":"gh=%[1]s"}`, handle))
		require.Equal(t, "port=2\ngh="+key+"\n", c.ReadFile("app.conf"))

		toolResult(c, owner, "write", fmt.Sprintf(`{"path":"made.pem","content":%q}`, made))
		require.Equal(t, made, c.ReadFile("made.pem"))
		post := request(t, c, "POST /tools/invoke", fmt.Sprintf(`{"tool":"write","args":{"path":"api.conf","content":%q}}`, key))
		require.Equal(t, http.StatusOK, post.status)
		require.Equal(t, key, c.ReadFile("api.conf"))

		require.Contains(t, toolResult(c, owner, "exec", `{"command":"echo '[redacted secret]' > app.conf"}`), "no tool can fill in")
		c.Kill()
		c.Start()
		require.Contains(t, toolResult(c, owner, "write", write), "no longer in memory")
		require.Equal(t, "port=2\ngh="+key+"\n", c.ReadFile("app.conf"))
		requireNowhere(t, c, key, "app.conf", "api.conf")
		requireNowhere(t, c, strings.Split(made, "\n")[1], "made.pem")
	})
}

func TestACallWithAKeyWaitsForApprovalWithoutIt(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		key := samplekey.GitHub("a")
		ask := func(file string) {
			c.Model.Script(fakemodel.Call("exec", fmt.Sprintf(`{"command":"echo %s > %s","elevated":true}`, key, file)))
			require.Contains(t, tell(c, owner, "go"), "echo "+secret.Mask)
		}
		ask("first")
		tell(c, owner, "/approve")
		require.Equal(t, key+"\n", c.ReadFile("first"))

		ask("second")
		c.Kill()
		c.Start()
		tell(c, owner, "/approve")
		require.Contains(t, c.Model.LastRequest().Last().Text, "no longer in memory")
		require.NoFileExists(t, filepath.Join(c.Workspace, "second"))
		requireNowhere(t, c, key, "first")
	})
}

func TestATranscriptLosesItsKey(t *testing.T) {
	apptest.Run(t, `tools: {media: {audio: {command: ["rev", "{file}"]}}}`, func(t *testing.T, c *apptest.Chela) {
		key := samplekey.GitHub("a")
		recording := []byte("it is " + key + ".")
		slices.Reverse(recording) // The recording is kept as it came.
		c.Telegram.Push(owner, `"voice":{`+c.Telegram.Upload(recording)+`,"duration":1}`)
		c.Telegram.Await(owner, 1, time.Hour)
		require.Contains(t, c.Model.LastRequest().Last().Text, "it is "+secret.Mask+".")
		requireNowhere(t, c, key)
	})
}

func TestAQuestionAndItsAnswerAreStoredWithoutKeys(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		key, other := samplekey.GitHub("a"), samplekey.GitHub("b")
		c.Model.Script(fakemodel.Call("web_fetch", fmt.Sprintf(`{"url":"https://a.test/?k=%s"}`, key)))
		c.Telegram.Push(owner, `"text":"look","forward_origin":{"type":"hidden_user","date":1,"sender_user_name":"B"}`)
		c.Pass(10 * time.Second)
		open := apptest.Call(c, approval.ListMethod, rpc.None{})
		require.Len(t, open, 1)
		apptest.Call(c, approval.ResolveMethod, approval.Resolution{ID: open[0].ID, Verdict: store.Denied, Reason: "use " + other})
		requireNowhere(t, c, key)
		requireNowhere(t, c, other)
		require.Contains(t, c.Model.LastRequest().Last().Text, "use "+secret.Mask)
	})
}

func TestJobsAndNotesRefuseAKeyAndWhatStandsForOne(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		key := samplekey.Random("a", samplekey.Alnum, 32)
		c.WriteFile("app.conf", "API_KEY="+key+"\n")
		handle := keyHandle.FindString(toolResult(c, owner, "read", `{"path":"app.conf"}`))
		for _, value := range []string{handle, key, secret.Mask} {
			job := fmt.Sprintf(`{"action":"add","job":{"schedule":{"kind":"every","everyMs":3600000},"payload":{"message":"Use %s"}}}`, value)
			require.Contains(t, toolResult(c, owner, "cron", job), "cannot hold a key")
			require.Contains(t, toolResult(c, owner, "memory_save", fmt.Sprintf(`{"text":"Use %s"}`, value)), "nothing was saved")
		}
		requireNowhere(t, c, key, "app.conf")
	})
}

func TestAMaskInAFileCanBeFoundAndRemoved(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("MEMORY.md", "- Tea.\n- The key is "+secret.Mask+".\n")
		c.WriteFile("app.conf", "key="+secret.Mask+"\n")
		require.Contains(t, toolResult(c, owner, "grep", `{"pattern":"key=.redacted secret.|[redacted secret]{99}"}`), "app.conf")
		toolResult(c, owner, "edit", `{"path":"app.conf","oldText":"[redacted secret]","newText":"none"}`)
		require.Equal(t, "key=none\n", c.ReadFile("app.conf"))
		toolResult(c, owner, "memory_save", `{"old":"The key is [redacted secret]."}`)
		require.Equal(t, "- Tea.\n", c.ReadFile("MEMORY.md"))
	})
}

func TestASkillsSecretVariablesDoNotEnterCommands(t *testing.T) {
	const settings = `skills: {entries: {
		wx: {hosts: ["a.test"], env: {WX_TOKEN: "dummy-token", UNITS: "metric", PGPASSWORD: "dummy-password"}, readableEnv: ["PGPASSWORD"]},
		bare: {env: {BARE_TOKEN: "dummy-bare"}}}}`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("skills/bare/SKILL.md", skillText("description: Bare.\nmetadata: {openclaw: {requires: {env: [BARE_TOKEN]}}}", ""))
		require.Contains(t, toolResult(c, owner, "exec", `{"command":"echo $WX_TOKEN,$UNITS,$PGPASSWORD,$BARE_TOKEN, | tr a-z A-Z"}`),
			"CHELA-KEY-WX_TOKEN-PLACEHOLDER,METRIC,DUMMY-PASSWORD,,")
		require.NotContains(t, c.Model.LastRequest().System, "Bare.")
		require.Contains(t, fmt.Sprint(apptest.Call(c, monitor.StatusMethod, rpc.None{})), "set skills.entries.bare.hosts")
	})
}
