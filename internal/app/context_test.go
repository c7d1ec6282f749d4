package app_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

func window(tokens int) string {
	return fmt.Sprintf(`models: {providers: {fake: {models: [{id: "one", contextWindow: %d, maxTokens: 1000}]}}}`, tokens)
}

func isSummary(r fakemodel.Request) bool { return strings.HasPrefix(r.System, history.SummaryPrompt) }

func summaries(c *apptest.Chela) []fakemodel.Request {
	return slices.DeleteFunc(c.Model.Requests(), func(r fakemodel.Request) bool { return !isSummary(r) })
}

// withSummaries answers requests for a summary with summary, and the turn's own with "ok".
func withSummaries(summary func(fakemodel.Request) fakemodel.Reply) func(fakemodel.Request) fakemodel.Reply {
	return func(r fakemodel.Request) fakemodel.Reply {
		if isSummary(r) {
			return summary(r)
		}
		return fakemodel.Say("ok")
	}
}

var forgetful = withSummaries(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("We talked.") })

// chatter is a message of about 170 tokens that neither pruning nor dropping shortens.
func chatter(i int) string { return fmt.Sprintf("note %d: %s", i, strings.Repeat("lorem ipsum ", 55)) }

func TestARuleSurvivesThreeCompactionsByAForgetfulModel(t *testing.T) {
	apptest.Run(t, window(8000), func(t *testing.T, c *apptest.Chela) {
		c.Model.SetWindow(8000)
		c.Model.Respond(withSummaries(func(r fakemodel.Request) fakemodel.Reply {
			if strings.Contains(r.Last().Text, "renew the passport") {
				return fakemodel.Say("## Open tasks\nrenew the passport\n## Done\nnotes")
			}
			return fakemodel.Say("We talked.")
		}))
		c.Ask("Tidy up v1.2 and later renew the passport. Delete nothing until I agree.")
		broken := 0
		for i := range 90 {
			before := c.Model.LastRequest().Messages
			require.Equal(t, "ok", c.Ask(chatter(i)).Text)
			if after := c.Model.LastRequest().Messages; len(after) < len(before) {
				broken++
			} else {
				require.Equal(t, before, after[:len(before)])
			}
		}
		require.GreaterOrEqual(t, broken, 3)
		require.Less(t, broken, 9, "the cache is broken rarely")

		c.Restart()
		c.Ask("go on")
		last := c.Model.LastRequest()
		require.Contains(t, last.Messages[0].Text, "- Delete nothing until I agree.")
		require.Contains(t, last.Messages[0].Text, "renew the passport")
		require.Contains(t, last.System, "# How to work")
		require.Len(t, apptest.Call(c, gateway.SessionsSearch, gateway.SearchQuery{Query: "TIDY UP"}), 1)
		for _, r := range c.Model.Requests() {
			require.Less(t, r.Tokens(), 8000)
		}

		c.Pass(2 * time.Second)
		files, _ := filepath.Glob(filepath.Join(c.Home, "agents/main/sessions/*"))
		mirror, err := os.ReadFile(files[0])
		require.NoError(t, err)
		require.Equal(t, broken, strings.Count(string(mirror), `{"type":"compaction"`))
		require.Equal(t, string(mirror), apptest.Call(c, gateway.SessionsExport, gateway.ExportQuery{Format: "jsonl"}))
	})
}

func TestOldToolOutputGoesFirstAndNeedsNoModel(t *testing.T) {
	apptest.Run(t, window(32_000), func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(forgetful)
		for i := range 9 {
			c.WriteFile("log.txt", fmt.Sprintf("first %d\n%slast", i, strings.Repeat("a line of the log\n", 900)))
			c.Model.Script(fakemodel.Call("read", `{"path":"log.txt"}`))
			c.Ask("read it")
		}
		messages := c.Model.LastRequest().Messages
		require.Regexp(t, `(?s)^first 0\n.{0,100}bytes of old output left out.{0,100}last$`, messages[2].Text)
		require.NotContains(t, messages[len(messages)-1].Text, "left out")
		require.Empty(t, summaries(c))
	})
}

func TestTheLeastRelevantTurnsGoNext(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Say(strings.Repeat("东京的天气很好。", 100)))
		c.Ask("东京")
		for i := range 12 {
			c.Model.Script(fakemodel.Say(strings.Repeat(fmt.Sprintf("topic%d ", i), 600)))
			c.Ask(fmt.Sprint("question ", i))
		}
		c.Model.SetWindow(c.Model.LastRequest().Tokens())
		c.Ask("那天气怎么样")
		messages := c.Model.LastRequest().Messages
		require.Contains(t, messages[1].Text, "东京的天气")
		require.Contains(t, messages[2].Text, "question 0")
		require.Contains(t, messages[3].Text, "left out to save room")
		require.Empty(t, summaries(c))
	})
}

func TestOverflowCompactsWithTheCheaperModelAndRetries(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {utilityModel: "fake/cheap"}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.SetWindow(6000) // This is far less than the model claims.
		c.Model.Respond(forgetful)
		for i := range 60 {
			require.Equal(t, "ok", c.Ask(chatter(i)).Text)
		}
		require.NotEmpty(t, summaries(c))
		require.Equal(t, "cheap", summaries(c)[0].Model)
	})
}

func TestAFailedCompactionKeepsHistoryAndSaysSo(t *testing.T) {
	for name, summary := range map[string]fakemodel.Reply{
		"fails":         {Status: http.StatusBadRequest},
		"frees nothing": fakemodel.Say(strings.Repeat("and then ", 3000)),
	} {
		t.Run(name, func(t *testing.T) {
			apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
				c.Model.Respond(withSummaries(func(fakemodel.Request) fakemodel.Reply { return summary }))
				for i := range 20 {
					c.Ask(chatter(i))
				}
				c.Model.SetWindow(c.Model.LastRequest().Tokens())
				failed := c.Ask(chatter(20))
				require.Equal(t, turn.Failed, failed.Status)
				require.Contains(t, failed.Text, "I could not shorten it. Nothing was deleted.")
				require.Len(t, summaries(c), 2)

				c.Model.SetWindow(0)
				require.Equal(t, "ok", c.Ask("and now?").Text)
				require.Contains(t, c.Model.LastRequest().Messages[0].Text, "note 0")
			})
		})
	}
}

func TestOneLongTurnIsCompactedMidwayAndKeepsItsRequest(t *testing.T) {
	apptest.Run(t, window(8000), func(t *testing.T, c *apptest.Chela) {
		c.Model.SetWindow(8000)
		steps := 0
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			if len(r.Tools) == 0 {
				return fakemodel.Say("Files were written.")
			}
			steps++
			if steps > 25 {
				return fakemodel.Reply{Text: "finished", Delay: time.Minute}
			}
			return fakemodel.Call("write", fmt.Sprintf(`{"path":"f%d","content":%q}`, steps, strings.Repeat("x ", 1500)))
		})
		c.Telegram.Say(owner, "write the twenty-five files")
		c.Kill()
		c.Start()
		c.Pass(time.Hour)
		require.Equal(t, []string{"finished"}, c.Received(owner))
		require.NotEmpty(t, summaries(c))
		require.Equal(t, 1, strings.Count(string(c.Model.LastRequest().Body), "write the twenty-five files"))
	})
}

func TestAMessageLargerThanTheWindowIsRefusedAndHarmsNothing(t *testing.T) {
	apptest.Run(t, window(8000), func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, c.Ask(strings.Repeat("word ", 10_000)).Text, "Put the text in a file")
		require.Equal(t, "echo: hi", c.Ask("hi").Text)
		require.Len(t, c.Model.LastRequest().Messages, 1)
	})
}

func TestContextFollowsReportedUsageAndCompactOnRequest(t *testing.T) {
	apptest.Run(t, window(100_000), func(t *testing.T, c *apptest.Chela) {
		c.Model.Respond(forgetful)
		require.Equal(t, "This conversation is too short to compact.", c.Ask("/compact").Text)
		for i := range 10 {
			c.Ask(chatter(i))
		}
		c.Model.Script(fakemodel.Reply{Text: "ok", Usage: llm.Usage{Input: 1000, CacheRead: 5000, Output: 1}})
		c.Ask("one more")
		require.Regexp(t, `(?s)^fake/one: about 60[0-2]\d of 100000 tokens \(6%\).*- Tools: \d+.*- Your messages: \d+`, c.Ask("/context").Text)

		require.Contains(t, c.Ask("/compact the numbers").Text, "Compacted from about 60")
		require.Contains(t, summaries(c)[0].System, "dwell on: the numbers")
		c.Ask("next")
		require.Contains(t, c.Model.LastRequest().Messages[0].Text, "We talked.")
		require.NotContains(t, string(c.Model.LastRequest().Body), "/compact")
	})
}
