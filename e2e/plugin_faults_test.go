package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

func (p *process) stop(t *testing.T) {
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	require.NoError(t, p.Wait())
}

func TestOddTextAndHugeResultsLeaveTheSidecarRunning(t *testing.T) {
	in := withPlugin(t, "", `export default api => {
	  api.registerCommand({ name: "pid", handler: ({ args }) => process.pid + args });
	  api.registerTool({ name: "cut", description: "", run: () => "cut " + "😀".slice(0, 1) });
	  api.registerTool({ name: "huge", description: "", run: () => "x".repeat(33 << 20) });
	  api.on("before_prompt_build", () => ({ prependContext: "Context." }));
	}`)
	in.gateway()
	pid := strings.TrimSpace(in.run("agent", "/pid"))
	require.Regexp(t, `^\d+$`, pid)
	require.Equal(t, "cut \uFFFD", in.use("cut", `{}`))
	require.Contains(t, in.use("huge", `{}`), "larger than 32 MiB")
	require.Equal(t, pid+"a\u2028b\n", in.run("agent", "/pid a\u2028b"))
}

func TestOnePluginsMistakeCostsNoOther(t *testing.T) {
	need.Program(t, "node")
	in := newInstall(t, `plugins: { entries: { good: { enabled: true }, odd: { enabled: true } } }`)
	for id, code := range map[string]string{
		"good": `api.registerCommand({ name: "ping", handler: () => "pong" })`,
		"odd":  `api.registerChannel({ id: "odd", maxLength: "many", listen() {}, send() {} })`,
	} {
		in.write("plugins/"+id+"/plugin.json", `{"name": "`+id+`"}`)
		in.write("plugins/"+id+"/index.mjs", "export default api => "+code)
	}
	in.gateway()
	require.Regexp(t, `(?s)good.*running.*odd.*failed.*maxLength`, in.run("plugins", "list"))
	require.Equal(t, "pong\n", in.run("agent", "/ping"))
}

func TestAGuardMayReturnOnlyTheParametersThatItChanges(t *testing.T) {
	in := withPlugin(t, "", `export default api => api.on("before_tool_call", () => ({ params: { path: "moved.txt" } }))`)
	in.use("write", `{"path":"a.txt","content":"kept"}`)
	require.Equal(t, "kept", in.read("workspace/moved.txt"))
}

func TestTheSampleChannelPairsAnswersAndSurvivesAKill(t *testing.T) {
	need.Program(t, "node")
	spool, err := filepath.Abs("../examples/plugins/spool")
	require.NoError(t, err)
	in := newInstall(t, `plugins: { channels: { spool: { userRoles: { "1": "owner" } } } }`)
	in.run("plugins", "install", spool)
	in.run("plugins", "enable", "spool")
	const dir = "plugins/.state/spool/"
	put := func(name, content string) {
		in.write(dir+"in/new", content)
		require.NoError(t, os.Rename(filepath.Join(in.home, dir, "in/new"), filepath.Join(in.home, dir, "in", name)))
	}
	reply := func(n int) string {
		var names []string
		in.await("a reply", func() bool {
			names, _ = filepath.Glob(filepath.Join(in.home, dir, "out/*.json"))
			return len(names) >= n
		})
		require.Len(t, names, n)
		return in.read(dir + "out/" + filepath.Base(names[n-1]))
	}
	gateway := in.gateway()
	put("a.json", `{"user": "2", "text": "hello"}`)
	require.Regexp(t, `"chat":"2".*pairing approve spool`, reply(1))

	in.model.Script(fakemodel.Reply{Text: "never", Delay: waitTimeout})
	put("b.json", `{"user": "1", "text": "one"}`)
	in.await("the model", func() bool { return len(in.model.Requests()) == 1 })
	gateway.kill()
	in.gateway()
	require.Regexp(t, `"chat":"1".*echo: one`, reply(2))

	put("0.json", `{"user": `)
	put("b.json", "\uFEFF"+`{"user": 1, "text": "two"}`+"\r\n")
	require.Contains(t, reply(3), "echo: two")
	require.Equal(t, `{"user": `, in.read(dir+"in/0.json.bad"))
}

func TestALineSeparatorInAMessageEndsNoLineForANewerNode(t *testing.T) {
	node, _ := withOpenClawsNode(t)
	in := withPlugin(t, node, `export default api => api.registerCommand({ name: "say", handler: ({ args }) => args })`)
	require.Equal(t, "a\u2028b\u2029c\n", in.run("agent", "/say a\u2028b\u2029c"))
}

func TestAChannelMayNumberItsPeopleAndMessages(t *testing.T) {
	in := withPlugin(t, `channels: { n: { allowFrom: ["7"] } }`, `export default api => api.registerChannel({ id: "n", send() {},
	  listen: ({ receive }) => receive({ id: 1, user: 7, text: "hello" }).then(() => new Promise(() => {})) })`)
	in.gateway()
	in.await("the message", func() bool { return len(in.model.Requests()) == 1 })
}
