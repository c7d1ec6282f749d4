package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/memory"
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
