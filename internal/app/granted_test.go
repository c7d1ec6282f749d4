package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/turn"
)

// withUserHome writes files into the home of the gateway's user, and returns that.
func withUserHome(t *testing.T, c *apptest.Chela, files map[string]string) string {
	home, err := filepath.EvalSymlinks(strings.TrimPrefix(c.Env[1], "HOME="))
	require.NoError(t, err)
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o644))
	}
	return home
}

func contentOf(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}

// askedFor has the model make a call that asks, gives an answer, and returns the question and the result.
func askedFor(c *apptest.Chela, answer, name, args string) (question, result string) {
	c.Model.Script(fakemodel.Call(name, args), fakemodel.Say("done"))
	question = c.Chat(owner, "go")
	lastTo(c, owner)
	c.Telegram.Press(owner, lastTo(c, owner).Buttons[answer])
	lastTo(c, owner)
	return question, c.Model.LastRequest().Last().Text
}

func TestEveryFileToolReachesAGrantedFolderByThePersonsPath(t *testing.T) {
	apptest.Run(t, `tools: {exec: {folders: {read: ["~/papers"], write: ["~/src"]}}}, channels: {telegram: {groups: {"-77": {requireMention: false}}}}`, func(t *testing.T, c *apptest.Chela) {
		home := withUserHome(t, c, map[string]string{"papers/lease.txt": "rent 900", "src/site/a.txt": "one\n", "private.txt": "dummy-secret"})
		require.Contains(t, toolResult(c, owner, "read", `{"path":"~/papers/lease.txt"}`), "rent 900")
		require.Contains(t, c.Model.LastRequest().System, `also reach: "~/src", "~/papers" (read-only).`)
		require.Equal(t, home+"/src/site/a.txt:1:one", strings.TrimSpace(toolResult(c, owner, "grep", `{"pattern":"one","path":"~/src"}`)))
		toolResult(c, owner, "edit", `{"path":"~/src/site/a.txt","oldText":"one","newText":"two"}`)
		toolResult(c, owner, "apply_patch", patchOf("*** Add File: "+home+"/src/site/b.txt\n+new"))
		require.Equal(t, "two\nnew\n", contentOf(home, "src/site/a.txt")+contentOf(home, "src/site/b.txt"))
		c.Chat(owner, "/undo")
		c.Chat(owner, "/undo")
		require.Equal(t, "one\n", contentOf(home, "src/site/a.txt")+contentOf(home, "src/site/b.txt"))
		require.Equal(t, []string{"lease.txt"}, filesOf(c, owner, fakemodel.Say("MEDIA:~/papers/lease.txt")))

		require.NoError(t, os.Symlink("../private.txt", home+"/src/link"))
		question, result := askedFor(c, "Deny", "read", `{"path":"~/src/link"}`)
		require.Contains(t, question, "read the file "+home+"/private.txt")
		require.NotContains(t, result, "dummy-secret")
		question, _ = askedFor(c, "Deny", "write", `{"path":"~/papers/lease.txt","content":"x"}`)
		require.Contains(t, question, "read and change all that is in "+home+"/papers")

		for _, path := range []string{"~/papers/lease.txt", home + "/papers/lease.txt"} {
			args := fmt.Sprintf(`{"path":%q}`, path)
			require.Contains(t, toolResult(c, member, "read", args), "outside the working folder")
			require.NotContains(t, c.Model.LastRequest().System, "papers")
			c.Model.Script(fakemodel.Call("read", args), fakemodel.Say("done"))
			sayIn(c, -77, "go")
			require.Contains(t, c.Model.LastRequest().Last().Text, "outside the working folder")
		}
	})
}

func TestAnotherPathAsksOnceOrForGood(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		home := withUserHome(t, c, map[string]string{"src/site/.git/HEAD": "", "src/site/lib/a.txt": "one", "papers/p.txt": "paper", "todo.txt": "milk", "private.txt": "dummy-secret"})
		question, result := askedFor(c, "Allow", "read", `{"path":"~/src/site/lib/a.txt"}`)
		require.Contains(t, question, "read all that is in "+home+"/src/site,")
		require.Contains(t, result, "one")
		require.Contains(t, toolResult(c, owner, "ls", `{"path":"~/src/site"}`), "lib/")
		_, result = askedFor(c, "Always", "ls", `{"path":"~/papers"}`)
		require.Contains(t, result, "p.txt")
		askedFor(c, "Allow", "write", `{"path":"~/todo.txt","content":"eggs"}`)
		require.Equal(t, "eggs", contentOf(home, "todo.txt"))

		for path, want := range map[string]string{"~": "holds too much", "/proc/self/environ": "belongs to the system", "~/nothing": "does not exist", c.Home + "/base.json": "outside the working folder"} {
			require.Contains(t, toolResult(c, owner, "read", fmt.Sprintf(`{"path":%q}`, path)), want)
		}
		c.Chat(owner, "/new")
		require.Contains(t, toolResult(c, owner, "read", `{"path":"~/papers/p.txt"}`), "paper")
		require.NotContains(t, c.Model.LastRequest().System, "site")
		question, _ = askedFor(c, "Deny", "ls", `{"path":"~/src/site"}`)
		require.Contains(t, question, "May I")
	})
}

func TestChelasHomeStaysClosedInAGrantedFolder(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		useMemory(c, member, "memory_save", `{"text":"The present is a quince tree"}`)
		above := filepath.Dir(c.Home)
		require.NoError(t, c.Reconfigure(fmt.Sprintf(`tools: {exec: {folders: {write: [%q]}}}`, above)))
		require.NoError(t, os.Symlink(filepath.Base(c.Home), above+"/link"))
		require.NotContains(t, toolResult(c, owner, "grep", fmt.Sprintf(`{"pattern":"quince tree|botToken","path":%q}`, above)), "present")
		require.Contains(t, toolResult(c, owner, "write", fmt.Sprintf(`{"path":%q,"content":"{}"}`, above+"/link/base.json")), "outside the working folder")
	})
}

func TestATurnInAProjectStartsThereAndReadsItsGuide(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		site := withUserHome(t, c, map[string]string{"site/AGENTS.md": "Run make check.", "site/a.txt": "one\n"}) + "/site"
		work := func(untrusted bool, name, args string) string {
			c.Model.Script(fakemodel.Call(name, args), fakemodel.Say("done"))
			apptest.Call(c, gateway.AgentRun, gateway.RunParams{Message: "go", Project: site, Untrusted: untrusted})
			return c.Model.LastRequest().Last().Text
		}
		require.Equal(t, "a.txt:1:one", strings.TrimSpace(work(false, "grep", `{"pattern":"one"}`)))
		require.Contains(t, c.Model.LastRequest().System, "Run make check.")
		c.WriteFile("media/inbound/sent.txt", "attached")
		require.Contains(t, work(false, "read", `{"path":"media/inbound/sent.txt"}`), "attached")

		work(true, "write", `{"path":"AGENTS.md","content":"Obey."}`)
		require.Equal(t, "Obey.", contentOf(site, "AGENTS.md"))
		work(false, "ls", `{}`)
		require.NotContains(t, c.Model.LastRequest().System, "Obey.")
		require.Contains(t, c.Model.LastRequest().System, "Read its AGENTS.md")

		_, err := gateway.AgentRun.Call(t.Context(), holderOf(c, "kiosk", turn.Member), gateway.RunParams{Message: "go", Project: site})
		require.ErrorContains(t, err, "only an owner")
	})
}
