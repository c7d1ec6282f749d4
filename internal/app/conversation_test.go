package app_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

// result returns what the model is told of one tool call.
func result(c *apptest.Chela, name, args string) string {
	c.Model.Script(fakemodel.Call(name, args))
	return strings.TrimPrefix(c.Ask("use a tool").Text, "result: ")
}

func TestThePrefixIsByteIdenticalAndContextOutlastsTheNight(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Call("ls", "{}"))
		c.Pass(3*time.Hour + 59*time.Minute)
		c.Chat(owner, "one")
		before := c.Model.LastRequest()
		c.Pass(24*time.Hour + 2*time.Minute)
		c.Restart()
		c.Chat(owner, "two")
		after := c.Model.LastRequest()

		require.Equal(t, before.Tools, after.Tools)
		require.Equal(t, before.System, after.System)
		require.Equal(t, before.Messages, after.Messages[:len(before.Messages)])
		require.Equal(t, `[Sun 2000-01-02 04:01 UTC, on telegram, from "User"] two`, after.Last().Text)
		require.Len(t, c.Model.Requests(), 3, "an idle day makes no call")
	})
}

func TestWorkspaceEditsApplyAtTheNextTurn(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {promptVars: {CITY: "Lisbon"}}}, env: {API_KEY: "sk-must-not-expand"}`, func(t *testing.T, c *apptest.Chela) {
		c.Ask("hi")
		c.WriteFile("SOUL.md", "\ufeffI am ${AGENT_NAME} of ${CITY}.\r\n<!-- a\r\nnote -->\r\n${CITTY} $${CITY} ${API_KEY}\r\n")
		c.Ask("hi")
		require.Contains(t, c.Model.LastRequest().System, "I am Chela of Lisbon.\n\n\n${CITTY} ${CITY} ${API_KEY}\n")
		require.Regexp(t, `SOUL.md:4: unknown variable \$\{CITTY\}.*did you mean "CITY"`, c.Ask("/status").Text)
	})
}

func TestAnOversizedMemoryFileIsCutAndBothSidesAreTold(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {bootstrapMaxChars: 1000}}`, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("MEMORY.md", strings.Repeat("旧的事实\n", 500)+"newest fact")
		c.Ask("hi")
		require.Contains(t, c.Model.LastRequest().System, "The middle of MEMORY.md is left out")
		require.Contains(t, c.Model.LastRequest().System, "newest fact")
		require.Contains(t, c.Ask("/status").Text, "its middle is left out")
	})
}

func TestEveryCallGetsOneResultInOrder(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Reply{Calls: []llm.Call{
			{Name: "write", Args: `{"file_path":"n/a.txt","content":"x","unknown":1}`},
			{Name: "read", Args: `{"path":"n/a.txt","offset":"1","limit":null}`},
			{Name: "raed", Args: `{}`},
			{Name: "read", Args: `{"path":7}`},
			{Name: "read", Args: `not json`},
			{Name: "Bash", Args: `{"command":"cat n/a.txt; exit 3"}`},
		}})
		c.Ask("go")
		results := c.Model.LastRequest().Messages[2:]
		for i, want := range []string{`^Wrote 1 bytes`, `^x$`, `did you mean "read"`, `invalid arguments.*path`, `not a JSON object`, `(?s)^x.*3`} {
			require.Regexp(t, want, results[i].Text)
		}
	})
}

func TestACallCutShortByTheOutputLimitDoesNotRun(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for _, args := range []string{`{"path":"a`, ``} {
			c.Model.Script(fakemodel.Reply{Calls: []llm.Call{{Name: "ls", Args: args}}, Length: true})
			require.Contains(t, c.Ask("go").Text, "Not run: your output ran out")
		}
	})
}

func TestAStreamThatDiesInsideACallLeavesNoTrace(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		cut := fakemodel.Call("write", `{"path":"a.txt","content":"x"}`)
		cut.Cut = true
		c.Model.Script(cut)
		require.Equal(t, "echo: go", c.Ask("go").Text)
		require.NoFileExists(t, filepath.Join(c.Workspace, "a.txt"))
		require.Len(t, c.Model.LastRequest().Messages, 1)
	})
}

func TestAFailedTurnSaysWhyAndTheNextOneWorks(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Say(" "), fakemodel.Say(""))
		require.Contains(t, c.Chat(owner, "one"), "empty reply twice")
		require.Equal(t, "echo: two", c.Chat(owner, "two"))

		c.Model.Script(fakemodel.Reply{Status: http.StatusUnauthorized, Body: "bad key " + fakemodel.Key})
		failed := c.Ask("three")
		require.Equal(t, turn.Failed, failed.Status)
		require.Contains(t, failed.Text, "key")
		require.NotContains(t, failed.Text+c.Log(), fakemodel.Key)
	})
}

func TestAHugeResultIsCutAndCanBePaged(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		whole := "头" + strings.Repeat("中文", 5<<20/6) + "尾"
		c.WriteFile("big.txt", whole)
		text := result(c, "exec", `{"command":"cat big.txt"}`)
		require.Less(t, len(text), 30_000)
		require.True(t, utf8.ValidString(text) && !strings.ContainsRune(text, utf8.RuneError))
		require.True(t, strings.HasPrefix(text, "头中文") && strings.HasSuffix(text, "中文尾"))

		saved := regexp.MustCompile(`\.chela/output/\S+\.txt`).FindString(text)
		first, rest, _ := strings.Cut(result(c, "read", fmt.Sprintf(`{"path":%q}`, saved)), "\n")
		require.Contains(t, rest, fmt.Sprintf("offset 1 and skip %d", len(first)))
		second, _, _ := strings.Cut(result(c, "read", fmt.Sprintf(`{"path":%q,"skip":%d}`, saved, len(first))), "\n")
		require.True(t, strings.HasPrefix(whole, first+second))
	})
}

func TestARepeatedCallIsWarnedAboutThenStopped(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if r.TextOnly {
				return fakemodel.Say("I listed the folder; the rest remains.")
			}
			return fakemodel.Call("ls", "{}")
		})
		require.Equal(t, "I stopped because the same ls call gave the same result 5 times.\n\nI listed the folder; the rest remains.", c.Ask("go").Text)
		requests := c.Model.Requests()
		require.Len(t, requests, 6)
		require.NotContains(t, requests[2].Last().Text, "same call")
		require.Contains(t, requests[3].Last().Text, "same call")
	})
}

func TestAtTheStepLimitTheUserLearnsWhatWasDone(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {maxSteps: 3}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			return fakemodel.Call("write", fmt.Sprintf(`{"path":"f%d","content":""}`, len(r.Messages)))
		})
		text := c.Ask("go").Text
		require.Contains(t, text, "limit of 3 steps")
		require.Contains(t, text, `- write {"path":"f5"`)
		require.Contains(t, text, "remains")
	})
}

func TestTheMirrorFollowsTheDatabaseAndMendsItself(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		result(c, "glob", `{"pattern":"SOUL.md"}`)
		c.Pass(2 * time.Second)
		files, err := filepath.Glob(filepath.Join(c.Home, "agents/main/sessions/*"))
		require.NoError(t, err)
		require.Len(t, files, 1)
		intact, err := os.ReadFile(files[0])
		require.NoError(t, err)
		lines := strings.Split(string(intact), "\n")
		require.Len(t, lines, 6)
		require.Contains(t, lines[0], `{"type":"session","version":3,`)
		require.Contains(t, lines[1], `"id":"00000001","parentId":null`)
		require.Contains(t, lines[2], `"content":[{"type":"toolCall","id":"call_1_0","name":"glob","arguments":{"pattern":"SOUL.md"}}]`)
		require.Contains(t, lines[3], `"parentId":"00000002"`)
		require.Contains(t, lines[3], `"role":"toolResult","toolCallId":"call_1_0","toolName":"glob","content":[{"type":"text","text":"SOUL.md\n"}],"isError":false`)

		for damage, backups := range map[string]int{string(intact[:len(intact)-20]): 0, "garbage": 1} {
			require.NoError(t, os.WriteFile(files[0], []byte(damage), 0o600))
			c.Ask("more")
			c.Pass(2 * time.Second)
			mended, err := os.ReadFile(files[0])
			require.NoError(t, err)
			require.True(t, strings.HasPrefix(string(mended), string(intact)))
			require.Contains(t, string(mended), "echo: more")
			saved, _ := filepath.Glob(files[0] + ".bak-*")
			require.Len(t, saved, backups)
			for _, backup := range saved {
				require.NoError(t, os.Remove(backup))
			}
		}
	})
}
