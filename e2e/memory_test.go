package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/need"
)

func TestMemoryOnTheCommandLine(t *testing.T) {
	in := newInstall(t, "")
	in.run("agent", "the boat is at pier nine")
	in.write("workspace/MEMORY.md", "\uFEFF# 计划\r\n周五部署api网关\r\n")
	require.Contains(t, in.run("memory", "search", "which", "pier"), "the boat is at pier nine")

	var results memory.Results
	require.NoError(t, codec.Unmarshal([]byte(in.run("memory", "search", "部署", "--json")), &results))
	require.Len(t, results.Hits, 1)
	require.Equal(t, "# 计划\n周五部署api网关", results.Hits[0].Text)

	require.Regexp(t, `Passages +3, of which 0 embedded`, in.run("memory", "reindex", "--force"))
	require.Contains(t, in.run("memory", "status", "--json"), `"conversations": 1`)
	require.Contains(t, in.fail("memory", "status", "--agent", "nobody"), `no agent "nobody"`)
}

func TestTheFirstRunFetchesTheModelAndANoteIsRecalledByMeaning(t *testing.T) {
	mirror := serve(t, http.FileServer(http.Dir(need.RecallModel(t))))
	in := firstRun(t).withKey()
	in.env = append(in.env, offerOfRecall+"true", "CHELA__AGENTS__DEFAULTS__MEMORY_SEARCH__BUILTIN__MIRROR="+mirror)
	term := in.terminal()
	term.answer("Fetch it? [Y/n] ", "\r")
	term.expect("searched by meaning now")
	term.expect("> ")

	in.write("workspace/memory/house.md", "- The boiler was serviced by the gas company, contract K-7781\n- The spare key is with the neighbour\n")
	require.Regexp(t, `Passages +2, of which 2 embedded`, in.run("memory", "reindex"))
	term.answer("", "Tell me a joke about penguins\r")
	term.expect("echo: Tell me a joke")
	require.NotContains(t, in.model.LastRequest().Last().Text, "<recalled>")
	term.answer("> ", "Hat der Nachbar den Ersatzschlüssel?\r")
	term.expect("echo: Hat der Nachbar")
	require.Contains(t, in.model.LastRequest().Last().Text, "The spare key is with the neighbour")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())
}

func TestAnUpgradeOffersTheModelInTheOwnersChat(t *testing.T) {
	mirror := serve(t, http.FileServer(http.Dir(need.RecallModel(t))))
	in := emptyInstall(t)
	require.NoError(t, os.CopyFS(in.home, os.DirFS(filepath.Join(homes, "v0.1", "home"))))
	in.pointAtFakes()
	in.env = append(in.env, "CHELA__AGENTS__DEFAULTS__MEMORY_SEARCH__BUILTIN__MIRROR="+mirror)
	for range pastUpdates {
		in.telegram.Event("channel_post", `"message_id":1,"chat":{"id":-1,"type":"channel"}`)
	}
	in.gateway()
	in.run("approvals", "deny", shortCode.FindString(in.run("approvals")))
	in.telegram.Say(owner, "hello")
	var offer faketelegram.Message
	in.await("the offer", func() bool {
		return slices.ContainsFunc(in.telegram.Sent(owner), func(m faketelegram.Message) bool { offer = m; return m.Buttons["Fetch it"] != "" })
	})
	require.NoDirExists(t, filepath.Join(in.home, "local", "recall"))
	in.telegram.Press(owner, offer.Buttons["Fetch it"])
	in.await("the download", func() bool { return slices.Contains(in.replies(owner, 0), "I search memory by meaning now.") })
	require.Contains(t, in.run("memory", "search", "--max-results", "1", "Portugal"), "Lisbon")
}
