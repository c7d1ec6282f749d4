//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/memory"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

const sharedToken = "one-token-for-every-node-of-the-cluster"

// obey makes the model call the tool that a message names: `use NAME ARGS`.
func obey(r fakemodel.Request) fakemodel.Reply {
	if order, ok := strings.CutPrefix(fakemodel.Unstamped(r.Last().Text), "use "); ok && r.Last().Role == llm.User {
		name, args, _ := strings.Cut(order, " ")
		return fakemodel.Call(name, args)
	}
	return fakemodel.Echo(r)
}

func (n *node) client() *rpc.Client {
	return &rpc.Client{URL: n.url, Token: sharedToken, HTTP: http.DefaultClient}
}

// Methods and commands are answered by the node that is asked, and a turn by any.
func TestNodesWithADiskEachHaveTheSameFiles(t *testing.T) {
	c := newCluster(t, `agents: { backend: { backend: "store" }, rateLimitRpm: 0 }, workflows: { enabled: true }`, "CHELA__GATEWAY__AUTH__TOKEN="+sharedToken)
	c.model.Respond(obey)
	a, b, last := c.nodes[0], c.nodes[1], c.nodes[2]
	member := strings.Fields(a.run("tokens", "create", "guest", "--role", "member"))[0]
	say := func(n *node, token, text string) string { return n.ask(token, gateway.RunParams{Message: text}).Text }
	instruction := func(n *node, name string) string {
		r, err := gateway.AgentFilesGet.Call(t.Context(), n.client(), gateway.FileRef{Name: name})
		require.NoError(t, err)
		if r.File.Content == nil {
			return ""
		}
		return *r.File.Content
	}

	// The API, and an editor on a node that nobody asks.
	for i, bird := range []string{"crow", "gull", "swan", "wren", "lark", "heron"} {
		soul := "Speak like a " + bird + "."
		_, err := gateway.AgentFilesSet.Call(t.Context(), c.nodes[i%3].client(), gateway.FileWrite{FileRef: gateway.FileRef{Name: "SOUL.md"}, Content: &soul})
		require.NoError(t, err)
		say(c.nodes[(i+1)%3], sharedToken, "hello")
		require.Contains(t, c.model.LastRequest().System, soul)
		require.Equal(t, soul, instruction(c.nodes[(i+2)%3], "SOUL.md"))
	}
	require.NoError(t, os.Remove(filepath.Join(b.home, "workspace/BOOTSTRAP.md")))
	b.write("workspace/USER.md", "Keeps bees.")
	c.await("the edit", func() bool { return instruction(a, "USER.md") == "Keeps bees." })

	// Skills and workflows.
	for name, flags := range map[string][]string{"tides": nil, "knots": {"--global"}} {
		a.write("source/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: All about "+name+"\n---\nLook it up.")
		a.run(append([]string{"skills", "install", filepath.Join(a.home, "source", name)}, flags...)...)
		require.Contains(t, say(b, sharedToken, "/skill"), name)
	}
	say(a, sharedToken, `use write {"path":"workflows/greet.js","content":"// @description Greets\nreturn 'ahoy'"}`)
	for _, n := range c.nodes {
		require.Contains(t, say(n, sharedToken, "/workflows"), "Greets")
	}

	// One note, from all sides at once.
	var all sync.WaitGroup
	var facts []string
	say(a, sharedToken, `use write {"path":"MEMORY.md","content":"top\n"}`)
	for i := range 18 {
		facts = append(facts, fmt.Sprintf("- fact%d", i))
		order := fmt.Sprintf(`use memory_save {"path":"MEMORY.md","text":"fact%d"}`, i)
		if i%2 == 0 {
			order = fmt.Sprintf(`use edit {"path":"MEMORY.md","oldText":"top\n","newText":"top\n- fact%d\n"}`, i)
		}
		all.Go(func() {
			_, err := gateway.AgentRun.Call(t.Context(), c.nodes[i%3].client(), gateway.RunParams{Session: fmt.Sprint("s", i), Message: order})
			assert.NoError(t, err)
		})
	}
	all.Wait()
	for _, n := range c.nodes {
		require.ElementsMatch(t, append(facts, "top"), strings.Split(strings.TrimSpace(instruction(n, "MEMORY.md")), "\n"))
		require.Contains(t, n.run("memory", "search", "fact7"), "MEMORY.md")
		require.NoDirExists(t, filepath.Join(n.home, "memory/index"))
		require.NoDirExists(t, filepath.Join(n.home, "conflicts"))
	}

	// A member's notes with their copies, a group's, and a file from a chat.
	say(a, member, `use memory_save {"path":"MEMORY.md","text":"owns a kayak"}`)
	require.Contains(t, say(b, member, `use memory_save {"old":"kayak","text":"canoe"}`), "Changed")
	const group = "agent:main:telegram:group:-7"
	scope := memory.ScopeRef{Session: group}
	b.ask(sharedToken, gateway.RunParams{Session: group, Message: `use memory_save {"path":"MEMORY.md","text":"meets at the pier"}`})
	for _, n := range c.nodes {
		require.Contains(t, n.run("memory", "search", "--session", scope.Session, "meets"), "MEMORY.md")
	}
	a.run("sessions", "delete", group)
	for _, n := range c.nodes {
		c.await("the group's notes to go", func() bool {
			left, _ := filepath.Glob(filepath.Join(n.home, "memory/notes/main/*/MEMORY.md"))
			return len(left) == 0
		})
	}
	c.telegram.Push(owner, fmt.Sprintf(`"document":{%s,"file_name":"chart.txt"}`, c.telegram.Upload([]byte("depth: nine fathoms"))))
	saved := regexp.MustCompile(`media/inbound/\S+chart\.txt`).FindString(c.replies(owner, 1)[0])
	require.NotEmpty(t, saved)

	// All of it outlives every disk.
	for _, n := range c.nodes {
		require.NoError(t, n.Process.Signal(os.Interrupt))
		require.NoError(t, n.Wait())
	}
	config := map[string]string{"base.json": last.read("base.json"), "chela.json": last.read("chela.json")}
	last.home = filepath.Join(t.TempDir(), "elsewhere")
	last.env = append(last.env, "CHELA_HOME="+last.home)
	for name, text := range config {
		last.write(name, text)
	}
	last.process = last.gateway()

	require.Contains(t, say(last, sharedToken, `use read {"path":"`+saved+`"}`), "nine fathoms")
	prompt := c.model.LastRequest().System
	for _, want := range []string{"Speak like a heron.", "Keeps bees.", "- fact17", "All about tides", "All about knots", last.home} {
		require.Contains(t, prompt, want)
	}
	require.NoFileExists(t, filepath.Join(last.home, "workspace/BOOTSTRAP.md"))
	require.Contains(t, say(last, sharedToken, "/workflows run greet"), "ahoy")
	require.NotContains(t, say(last, member, `use memory_search {"query":"fact7 pier"}`), "MEMORY.md")
	require.Contains(t, c.model.LastRequest().System, "owns a canoe")
	say(last, member, `use memory_save {"old":"canoe","text":"raft"}`)
	copies, _ := filepath.Glob(filepath.Join(last.home, "memory/copies/main/user-*/MEMORY.md/*"))
	require.Len(t, copies, 2)

	c.model.Script(fakemodel.Say("Here.\nMEDIA: " + saved))
	c.telegram.Say(owner, "send it back")
	c.await("the file", func() bool {
		return slices.ContainsFunc(c.telegram.Sent(owner), func(m faketelegram.Message) bool { return string(m.File) == "depth: nine fathoms" })
	})
}
