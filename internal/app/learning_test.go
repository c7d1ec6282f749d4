package app_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/safety/budget"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const (
	withLearning = `agents: {defaults: {learning: {quietMinutes: 10}, skipBootstrap: true}}`
	quietTime    = 11 * time.Minute
)

func isLesson(r fakemodel.Request) bool { return strings.HasPrefix(r.System, memory.LearningPrompt) }

func lessons(c *apptest.Chela) []fakemodel.Request {
	return slices.DeleteFunc(c.Model.Requests(), func(r fakemodel.Request) bool { return !isLesson(r) })
}

func teach(c *apptest.Chela, answer func(fakemodel.Request) fakemodel.Reply) {
	c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		if isLesson(r) {
			return answer(r)
		}
		return fakemodel.Say("The assistant's reply.")
	})
}

func teachText(c *apptest.Chela, text string) {
	teach(c, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say(text) })
}

// everyMessage takes each message that it is shown for a fact.
func everyMessage(r fakemodel.Request) fakemodel.Reply {
	return fakemodel.Say(regexp.MustCompile(`(?m)^\[.*?\]`).ReplaceAllString(r.Last().Text, "FACT:"))
}

// learnedIn returns all that has been learned beneath a folder.
func learnedIn(t *testing.T, dir string) (text string) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(entry.Name(), "-learned-") {
			data, err := os.ReadFile(path)
			text += string(data)
			return err
		}
		return err
	}))
	return text
}

func callsBy(c *apptest.Chela, group string) map[string]int {
	calls := map[string]int{}
	for _, row := range apptest.Call(c, budget.CostMethod, budget.UsageQuery{By: group}).Rows {
		calls[row.Key] = row.Calls
	}
	return calls
}

func codeBefore(text, shown string) string {
	return regexp.MustCompile(`([0-9a-f]{6}) ` + regexp.QuoteMeta(text)).FindStringSubmatch(shown)[1]
}

func TestAQuietConversationIsLearnedFromOnce(t *testing.T) {
	apptest.Run(t, withLearning, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("MEMORY.md", "# Facts\r\n- The user lives in Berlin.\r\n- The user has a cat.\r\n")
		teachText(c, "CHANGE 1: The user lives in Ghent.\nFACT: The user's son Tom plays the oboe.")
		for _, text := range []string{"Good morning!", "/status", "thanks 🙏", "/cron remind 5m stretch"} {
			c.Chat(owner, text)
		}
		c.Pass(time.Hour)
		require.Empty(t, lessons(c))

		turnOfCalls(c, owner, "We live in Ghent now", writingFile("a.txt", "a"))
		c.Pass(9 * time.Minute)
		c.Chat(owner, "My son Tom plays the oboe")
		c.Restart()
		c.Pass(9 * time.Minute)
		require.Empty(t, lessons(c))
		c.Pass(2 * time.Minute)
		require.Equal(t, "Known facts:\n1. The user lives in Berlin.\n2. The user has a cat.\n\n"+
			"Messages:\n[Sat 2000-01-01] We live in Ghent now\n[Sat 2000-01-01] My son Tom plays the oboe\n", lessons(c)[0].Last().Text)
		require.Equal(t, "# Facts\r\n- The user lives in Ghent.\r\n- The user has a cat.\r\n", c.ReadFile("MEMORY.md"))
		require.Regexp(t, `(?s)MEMORY.md, corrected on 1 Jan 2000 in the conversation \w{8} \(telegram\):.*Ghent.*learned on 1 Jan 2000.*oboe`, c.Chat(owner, "/memory"))

		require.Contains(t, c.Chat(owner, "/undo"), "a.txt")
		change := regexp.MustCompile(`(\d+) · .* · what I learned from a conversation`).FindStringSubmatch(c.Chat(owner, "/changes"))
		c.Chat(owner, "/undo "+change[1])
		c.Restart()
		c.Pass(24 * time.Hour)
		require.Len(t, lessons(c), 1)
		require.Contains(t, c.ReadFile("MEMORY.md"), "Berlin")
		require.Empty(t, learnedIn(t, c.Workspace))
	})
}

func TestEachLearnsOnlyTheirOwnWordsIntoTheirOwnNotes(t *testing.T) {
	apptest.Run(t, withLearning+`, `+withGroup, func(t *testing.T, c *apptest.Chela) {
		teach(c, everyMessage)
		c.Chat(apptest.Member, "/timezone America/New_York")
		c.Chat(apptest.Member, "I keep bees")
		c.Chat(owner, "I collect stamps")
		c.Model.Script(fakemodel.Call("memory_save", `{"text":"PLANTED stamps"}`))
		forwardText(c, owner, "PLANTED")
		c.Chat(owner, "/skill notes")
		c.Telegram.Post(-owner, 0, apptest.Member, `"text":"@fake_bot the choir meets on Mondays"`)
		c.Pass(quietTime)
		require.Len(t, lessons(c), 3)
		for _, r := range lessons(c) {
			require.NotRegexp(t, "PLANTED|assistant's reply|Markdown files", r.Last().Text)
		}
		for chat, own := range map[int64]string{owner: "stamps", apptest.Member: "bees", -owner: "choir"} {
			shown := c.Chat(chat, "/memory@fake_bot")
			require.Equal(t, []string{own}, slices.Compact(regexp.MustCompile("stamps|bees|choir").FindAllString(shown, -1)))
			require.Equal(t, chat == -owner, regexp.MustCompile(`learned on .*may have outside text`).MatchString(shown), shown)
			require.Equal(t, chat != owner, strings.Contains(shown, "1999-12-31-learned"), shown)
		}
	})
}

func TestWhatWasForgottenOrDeletedIsNotLearned(t *testing.T) {
	const forget = `{"old":"The user hates olives"}`
	for name, withdraw := range map[string]func(*apptest.Chela){
		"forgotten in other words": func(c *apptest.Chela) {
			turnOfCalls(c, owner, "ok", fakemodel.Call("memory_save", forget))
		},
		"deleted": func(c *apptest.Chela) { c.Chat(owner, "/delete this") },
		"switched off": func(c *apptest.Chela) {
			c.Chat(owner, "/memory off")
			c.Chat(owner, "I do like olives")
			c.Chat(owner, "/memory on")
		},
	} {
		for _, after := range []time.Duration{0, quietTime} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				apptest.Run(t, withLearning, func(t *testing.T, c *apptest.Chela) {
					release := make(chan struct{})
					teach(c, func(r fakemodel.Request) fakemodel.Reply { <-release; return everyMessage(r) })
					c.Chat(owner, "Olives disgust me")
					c.Pass(after)
					withdraw(c)
					close(release)
					c.Pass(time.Hour)
					require.Equal(t, after > 0, len(lessons(c)) > 0)
					require.Empty(t, learnedIn(t, c.Home))
				})
			})
		}
	}
}

func TestDeletingAConversationTakesWhatWasLearnedFromIt(t *testing.T) {
	apptest.Run(t, withLearning, func(t *testing.T, c *apptest.Chela) {
		teach(c, everyMessage)
		c.Chat(apptest.Member, "I own a zeppelin")
		c.Chat(apptest.Member, "/new I keep bees")
		c.Pass(quietTime)
		require.Len(t, lessons(c), 2)
		id := regexp.MustCompile(`conversation (\w{8})`).FindStringSubmatch(c.Chat(apptest.Member, "/memory zeppelin"))[1]
		useMemory(c, apptest.Member, "memory_search", `{"query":"bees"}`)
		require.Contains(t, c.Chat(apptest.Member, "/delete "+id), "1 note of what was learned there")
		require.Equal(t, "- I keep bees\n", learnedIn(t, c.Home))
		require.Empty(t, holding(t, c, "zeppelin"))
	})
}

func TestLearningWaitsForAModelThatAnswersAndForTheBudget(t *testing.T) {
	const priced = `models: {providers: {fake: {models: [{id: "one", cost: {input: 1, output: 1}}]}}}, `
	apptest.Run(t, priced+withLearning, func(t *testing.T, c *apptest.Chela) {
		teachText(c, "What a lovely hobby!")
		c.Chat(apptest.Member, "I keep bees")
		c.Pass(quietTime)
		require.Empty(t, learnedIn(t, c.Home))

		c.Chat(owner, "/budget 0.00001")
		teach(c, everyMessage)
		c.Pass(12 * time.Hour)
		require.Len(t, lessons(c), 1)
		c.Pass(24 * time.Hour)
		require.Equal(t, "- I keep bees\n", learnedIn(t, c.Home))
		require.Equal(t, map[string]int{"telegram:1002": 3}, callsBy(c, "user"))
		require.Equal(t, 2, callsBy(c, "job")["learning"])

		c.Model.Forget()
		teachText(c, "What a lovely hobby!")
		c.Chat(apptest.Member, "I keep hens")
		c.Pass(24 * time.Hour)
		require.Len(t, lessons(c), 3)

		for _, off := range []string{`learning: {enabled: false, quietMinutes: 1}`, `learning: {quietMinutes: 1}, memorySearch: {enabled: false}`} {
			require.NoError(t, c.Reconfigure(`agents: {defaults: {`+off+`}}`))
			c.Chat(apptest.Member, "I keep goats")
			c.Pass(time.Hour)
		}
		require.NoError(t, c.Reconfigure(withLearning))
		c.Pass(time.Hour)
		require.Len(t, lessons(c), 3)
	})
}

func TestAKillAfterTheAnswerCostsNeitherAFactNorACall(t *testing.T) {
	apptest.Run(t, withLearning, func(t *testing.T, c *apptest.Chela) {
		c.NeedSQLite()
		teach(c, everyMessage)
		c.Chat(owner, "I keep bees")
		// A file in the place of the folder keeps the answer from reaching the notes.
		require.NoError(t, os.RemoveAll(filepath.Join(c.Workspace, "memory")))
		c.WriteFile("memory", "")
		c.Pass(quietTime)
		c.Kill()
		require.NoError(t, os.Remove(filepath.Join(c.Workspace, "memory")))
		c.Start()
		c.Pass(time.Hour)
		require.Equal(t, "- I keep bees\n", learnedIn(t, c.Workspace))
		require.Len(t, lessons(c), 1)
	})
}

func TestACompactionLearnsEarlyAndNothingIsSavedTwice(t *testing.T) {
	apptest.Run(t, `agents: {defaults: {learning: {quietMinutes: 10}, compaction: {keepRecentTokens: 500}}}`, func(t *testing.T, c *apptest.Chela) {
		teachText(c, "FACT: The user owns a zeppelin.")
		c.Chat(apptest.Member, "I own a zeppelin")
		for range 6 {
			c.Chat(apptest.Member, strings.Repeat("talk ", 400))
		}
		require.Contains(t, c.Chat(apptest.Member, "/compact"), "Compacted")
		require.Equal(t, "- The user owns a zeppelin.\n", learnedIn(t, filepath.Join(c.Home, "people")))
		c.Pass(quietTime)
		require.Len(t, lessons(c), 1)

		c.Chat(apptest.Member, "/new As I said, I own a zeppelin")
		c.Pass(quietTime)
		require.Equal(t, "- The user owns a zeppelin.\n", learnedIn(t, c.Home))
	})
}

func TestASkillIsProposedAndCountsOnlyOnceAccepted(t *testing.T) {
	apptest.Run(t, withLearning, func(t *testing.T, c *apptest.Chela) {
		teachText(c, "NONE\nSKILL sales-report: Sum up the sales.\nSTEP: read sales.csv\nSTEP: write quokka.md")
		c.WriteFile("sales.csv", "1")
		steps := append(slices.Repeat([]fakemodel.Reply{fakemodel.Call("ls", `{}`)}, 4), fakemodel.Call("glob", `{"pattern":"chosen-*"}`))
		turnOfCalls(c, apptest.Member, "sum up the sales", steps...)
		c.Pass(quietTime)
		require.NotContains(t, lessons(c)[0].System, "SKILL")

		forwardText(c, owner, "something")
		turnOfCalls(c, owner, "sum up the sales", steps...)
		c.Pass(quietTime)
		require.True(t, strings.HasSuffix(lessons(c)[1].Last().Text, "Steps:\nls\nls\nls\nls\nglob\n"))
		received := c.Received(owner)
		offer := received[len(received)-1]
		require.Contains(t, offer, "2. write quokka.md")
		accept := regexp.MustCompile(`/memory accept \w+`).FindString(offer)

		c.Restart()
		c.Chat(owner, "yes")
		require.NotRegexp(t, "sales-report|quokka", string(c.Model.LastRequest().Body))
		require.Contains(t, c.Chat(apptest.Member, accept), "No skill with that code")
		require.Contains(t, c.Chat(owner, "/memory"), "A skill waits")
		require.Contains(t, c.Chat(owner, accept), "is kept")
		c.Chat(owner, "/new hello")
		require.Contains(t, c.Model.LastRequest().System, "Sum up the sales.")
		c.Chat(owner, "/undo")
		require.Empty(t, c.ReadFile("skills/sales-report/SKILL.md"))

		c.Pass(25 * time.Hour)
		turnOfCalls(c, owner, "sum up the sales", steps...)
		c.Pass(quietTime)
		require.Contains(t, lessons(c)[2].Last().Text, `glob {"pattern":"chosen-*"}`)
		require.Contains(t, c.Chat(owner, "/memory skills"), "No skill waits")
	})
}

func TestAProposedSkillWaitsOutTheQuietHours(t *testing.T) {
	apptest.Run(t, withLearning+`, messages: {quietHours: {start: "00:05", end: "07:00"}}`, func(t *testing.T, c *apptest.Chela) {
		teachText(c, "NONE\nSKILL sales-report: Sum up the sales.\nSTEP: read sales.csv\nSTEP: write quokka.md")
		turnOfCalls(c, owner, "sum up the sales", append(slices.Repeat([]fakemodel.Reply{fakemodel.Call("ls", `{}`)}, 4), fakemodel.Call("glob", `{"pattern":"*"}`))...)
		before := len(c.Received(owner))
		c.Pass(6 * time.Hour)
		require.Len(t, c.Received(owner), before)
		c.Pass(time.Hour)
		require.Contains(t, lastTo(c, owner).Text, "A skill waits")
		require.Contains(t, c.Chat(owner, "/memory skills"), "write quokka.md")
	})
}

func TestOnlyWhatAPersonHasWordedIsLearned(t *testing.T) {
	apptest.Run(t, withLearning, func(t *testing.T, c *apptest.Chela) {
		teach(c, everyMessage)
		c.Model.Script(fakemodel.Call("offer_choices", `{"question":"Shall I?","options":["My bank is PLANTED","No"]}`), fakemodel.Say("Pick one."))
		forwardText(c, owner, "something")
		c.Telegram.Press(owner, c.Telegram.Sent(owner)[0].Buttons["My bank is PLANTED"])
		c.Pass(time.Minute)
		require.Contains(t, heard(c), "PLANTED")
		c.Chat(owner, "I keep bees")
		c.Pass(quietTime)
		require.Equal(t, "Messages:\n[Sat 2000-01-01] I keep bees\n", lessons(c)[0].Last().Text)
	})
}

func TestAPersonCorrectsAndForgetsWithNoModel(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		var many string
		for i := range 20 {
			many += fmt.Sprintf("- filler %d\n", i)
		}
		c.WriteFile("memory/1999-01-01.md", "# Day\n\n- I own a zeppelin, a red one\n"+many)
		turnOfCalls(c, owner, "I own a zeppelin", savingForGood("The user owns a zeppelin"), fakemodel.Call("memory_save", `{"text":"Tea at *five* <b>"}`))
		forwardText(c, owner, "outside text")
		c.Model.Forget()

		shown := c.Chat(owner, "/memory")
		require.Regexp(t, `(?s)MEMORY.md, saved on 1 Jan 2000.*Tea at \*five\* <b>.*filler 19.*Page 1 of 2`, shown)
		require.Contains(t, c.Chat(owner, "/memory page 2"), "filler 0")
		require.Contains(t, c.Chat(owner, "/memory 3"), "The last is page 2")
		tea, zeppelin := codeBefore("Tea", shown), codeBefore("The user owns", shown)
		require.Contains(t, c.Chat(apptest.Member, "/memory forget "+tea), "No line has that code")
		require.Contains(t, c.Chat(owner, "/memory correct "+tea), "Put the whole line")
		require.Contains(t, c.Chat(owner, "/memory Correct "+strings.ToUpper(tea)+": Tea at six"), "It now reads Tea at six")
		require.Equal(t, "- Tea at six\n", c.ReadFile("memory/2000-01-01.md"))
		require.NotContains(t, c.Chat(owner, "/memory tea"), "outside text")

		require.Regexp(t, `(?s)much the same.*a red one`, c.Chat(owner, "/memory forget "+zeppelin))
		require.Len(t, recall(c, "zeppelin").Hits, 1)
		c.Chat(owner, "/undo")
		require.Len(t, recall(c, "zeppelin").Hits, 3)
		require.Empty(t, c.Model.Requests())
	})
}
