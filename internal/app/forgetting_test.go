package app_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestAForgottenFactDoesNotComeBackFromOldConversations(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for _, user := range []int64{owner, apptest.Member} {
			c.Model.Script(fakemodel.Call("memory_save", `{"text":"The user's bike lock code is 4711."}`), fakemodel.Say("4711, noted."))
			c.Chat(user, "Mein Fahrradschloss: 4711")
			c.Chat(user, "the weather is fine")
			c.Chat(user, "/new")
			c.Model.Script(fakemodel.Call("memory_search", `{"query":"padlock bike"}`), fakemodel.Say("It is 4711."))
			c.Chat(user, "how do I open it?")
			c.Chat(user, "Again: 4711 is the code of my bike's lock")
		}
		ways := func() (found []string) {
			c.Chat(owner, "/new")
			texts := map[string]string{"memory_search": fmt.Sprint(recall(c, "4711"))}
			for _, conversation := range apptest.Call(c, gateway.SessionsConversations, gateway.SessionRef{Key: ownersChat}) {
				texts["memory_get"] += apptest.Call(c, gateway.ToolsExecute, gateway.ToolCall{Name: "memory_get", Session: "probe", Args: []byte(`{"path":"sessions/` + conversation.ID + `"}`)}).Text
			}
			require.Contains(t, texts["memory_get"], "the weather is fine")
			for way, text := range texts {
				if strings.Contains(text, "4711") {
					found = append(found, way)
				}
			}
			return found
		}
		require.NotEmpty(t, recall(c, "Fahrradschloss").Hits)

		c.Model.Script(fakemodel.Call("memory_save", `{"old":"The user's bike lock code is 4711."}`), fakemodel.Say("I have forgotten 4711."))
		c.Chat(owner, "forget 4711")
		require.Contains(t, c.Model.LastRequest().Last().Text, "no longer recalled from the 2 conversations")
		require.NotEmpty(t, apptest.Call(c, gateway.SessionsSearch, gateway.SearchQuery{Query: "4711", Key: ownersChat}), "the person can still find what to delete")
		history := toolOver(t, c, c.Client(), "other", "sessions_history", `{"sessionKey":"`+ownersChat+`","includeTools":true}`)
		require.Contains(t, history, "how do I open it?")
		require.NotContains(t, history, "4711")
		require.Empty(t, ways())
		require.Contains(t, useMemory(c, apptest.Member, "memory_search", `{"query":"Fahrradschloss"}`), "4711", "it is forgotten for one person")

		require.Contains(t, c.Chat(owner, "/undo"), "removed the block on recalling a fact")
		require.Contains(t, c.Chat(owner, "/redo"), "so that is done again:\n\n• made the block")
		require.Empty(t, ways())
		c.Chat(owner, "/undo")
		require.Len(t, ways(), 2)

		// The undo has brought the note's line back too, which these words do not match exactly.
		told := useMemory(c, owner, "memory_save", `{"old":"bike lock 4711"}`)
		require.Regexp(t, `No note has that exact text.* not forgotten yet.* in memory/2000-01-01.md\.`, told)
		require.Equal(t, []string{"memory_search"}, ways())
		require.NotContains(t, useMemory(c, owner, "memory_save", `{"old":"The user's bike lock code is 4711."}`), "not forgotten yet")
		require.Empty(t, ways())
	})
}

func TestForgettingNamesTheNotesThatHaveTheFactInOtherWords(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("MEMORY.md", "- The user's bike lock code is 4711.\n")
		c.WriteFile("memory/1999-12-30.md", "- Locks the bike with the code 4711\n")
		c.WriteFile("memory/1999-12-31.md", "- The bike is red\n")
		require.Regexp(t, `(?s)Changed MEMORY.md.* other words in memory/1999-12-30.md\. `, useMemory(c, owner, "memory_save", `{"old":"The user's bike lock code is 4711."}`))
	})
}
