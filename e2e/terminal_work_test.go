package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestTheChatShowsToolsDiffsAndFiles(t *testing.T) {
	in := newInstall(t, "")
	in.env = append(in.env, "NO_COLOR=1")
	key := "sk-ant-api03-" + strings.Repeat("aB3dE6gH9", 10) + "xyzAA"
	in.write("workspace/a.txt", "one\n"+key+"\ntwo\n")
	in.model.Script(
		fakemodel.Call("edit", `{"path":"a.txt","oldText":"two","newText":"three\u001b[2J"}`),
		fakemodel.Call("write", `{"path":"a.txt","content":"four\n"}`),
		fakemodel.Call("apply_patch", `{"input":"*** Begin Patch\n*** Add File: b.txt\n+five\n*** End Patch"}`),
		fakemodel.Reply{Text: "Here it is.\nMEDIA:b.txt\nMEDIA:none.txt\nBye."},
	)
	term := in.terminal()
	term.answer("> ", "go\r")
	for _, want := range []string{"✓ edit a.txt · +1 -1", "3 - two", "3 + three[2J", "✓ write a.txt · +1 -3", "✓ apply_patch · +1 -0", "b.txt", "1 + five", "Bye.", "could not send", "File: /", "workspace/b.txt  /open 1"} {
		term.expect(want)
	}
	screen := term.expect("> ")
	require.Equal(t, 1, strings.Count(screen, "Here it is."))
	for _, unwanted := range []string{"MEDIA:", `{"`, key, "\x1b[2J", "\x1b[3", "\x1b]8"} {
		require.NotContains(t, screen, unwanted)
	}
	term.answer("", "read @"+in.home+"/workspace/b.t\t\r")
	term.expect("Attached b.txt (5 B).")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())
	require.Contains(t, string(in.model.LastRequest().Body), "five")
}

func TestTheChatResumesAConversationFromBeforeNew(t *testing.T) {
	in := newInstall(t, "")
	for _, message := range []string{"about apples", "/new", "about pears"} {
		in.run("agent", message)
	}
	term := in.terminal("--resume")
	term.answer("Find: ", "appl\r")
	term.expect("echo: about apples")
	term.answer("> ", "more\r")
	term.expect("echo: more")
	require.Contains(t, string(in.model.LastRequest().Body), "about apples")
	require.NotContains(t, string(in.model.LastRequest().Body), "about pears")

	term.answer("> ", "/resume pears\r")
	term.answer("Find: pears", "\r")
	term.expect("echo: about pears")
	term.answer("> ", "again\r")
	term.expect("echo: again")
	require.Contains(t, string(in.model.LastRequest().Body), "about pears")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())
}

func TestWhatIsTypedAheadAnswersNoQuestionAndIsKept(t *testing.T) {
	in := newInstall(t, "")
	in.model.Script(fakemodel.Call("exec", `{"elevated":true,"command":"echo ran > ran"}`))
	term := in.terminal()
	term.answer("> ", "go\r")
	term.answer("May I do this?", "y\rand then")
	term.answer("[n]o: ", "n")
	term.expect("not run")
	term.answer("> y and then", "\x15\x04")
	require.NoError(t, term.Wait())
	require.Empty(t, in.read("workspace/ran"))
}

func TestAPathThatArrivesDuringAnAnswerIsNotAttached(t *testing.T) {
	in := newInstall(t, "")
	in.write("workspace/a.txt", "private words")
	term := in.terminal()
	term.answer("> ", "go\rsend @"+in.workspace+"/a.txt\r")
	term.expect("nothing was sent")
	require.Len(t, in.model.Requests(), 1)
	term.answer("> ", "\x1b[A\r")
	term.expect("Attached a.txt")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())
}
