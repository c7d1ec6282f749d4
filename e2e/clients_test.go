package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// clients are other people's programs, with a home of their own and a gateway to talk to.
type clients struct {
	*install
	dir, socket string
	env         []string
}

func newClients(t *testing.T) *clients {
	need.RealServer(t)
	dir := os.Getenv("CHELA_TEST_API_CLIENTS")
	if dir == "" {
		need.Missing(t, "the API's clients are not installed: see scripts/needs/api_clients.sh")
	}
	in := newInstall(t, "")
	url, token, home := in.gateway().url, strings.TrimSpace(in.run("gateway", "token")), t.TempDir()
	socket := strings.Replace(url, "http", "ws", 1)
	// OpenClaw gets no model, and checks for no update.
	require.NoError(t, os.Mkdir(filepath.Join(home, ".openclaw"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".openclaw", "openclaw.json"), fmt.Appendf(nil,
		`{gateway: {mode: "remote", remote: {url: %q, token: %q}}, update: {checkOnStart: false}}`, socket, token), 0o600))
	return &clients{in, dir, socket, []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=" + filepath.Join(dir, "node", "bin") + ":/usr/bin:/bin", "TERM=xterm", "URL=" + url, "SOCKET=" + socket, "TOKEN=" + token,
		"DO_NOT_TRACK=1", "OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_OFFLINE=1", "OPENCLAW_DISABLE_BONJOUR=1", "OPENCLAW_NO_RESPAWN=1",
	}}
}

func (c *clients) node(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), filepath.Join(c.dir, "node", "bin", "node"), args...)
	cmd.Dir, cmd.Env = c.dir, c.env
	return cmd
}

func (c *clients) output(cmd *exec.Cmd) string {
	c.t.Helper()
	cmd.Stderr = c.t.Output()
	out, err := cmd.Output()
	require.NoError(c.t, err, string(out))
	return string(out)
}

func (c *clients) script(source string) string {
	return c.output(c.node("--no-warnings", "--input-type=module", "-e", source))
}

func (c *clients) openclaw(args ...string) *exec.Cmd {
	return c.node(append([]string{"node_modules/openclaw/openclaw.mjs"}, args...)...)
}

func TestOpenClawNodeChatsAndPairs(t *testing.T) {
	c := newClients(t)
	c.model.Script(fakemodel.Call("ls", "{}"), fakemodel.Say("Some files."))
	require.Equal(t, "Some files.\necho: hello\nStarted a new conversation.\nagent:main:main true\n", c.script(`
		import { OpenClawClient } from "openclaw-node";
		const client = new OpenClawClient({ url: process.env.SOCKET, token: process.env.TOKEN, autoReconnect: false });
		await client.connect();
		for (const message of ["look", "hello", "/new"]) console.log(await client.chatSync(message));
		console.log((await client.sessions.list()).sessions[0].key, (await client.health()).ok);
		await client.disconnect();`))

	const withoutToken = `
		import { OpenClawClient } from "openclaw-node";
		const client = new OpenClawClient({ url: process.env.SOCKET, autoReconnect: false });
		client.on("error", () => {}).on("pairingRequired", (p) => console.log(p.requestId));
		await client.connect().then(async () => console.log(await client.chatSync("paired")), () => {});
		await client.disconnect();`
	code := strings.TrimSpace(c.script(withoutToken))
	require.Contains(t, c.run("devices", "list"), "waiting with code "+code)
	require.Contains(t, c.run("devices", "approve", code), "is paired, with read,write")
	require.Equal(t, "echo: paired\n", c.script(withoutToken))
	require.Equal(t, "echo: paired\n", c.script(withoutToken), "with the token that it kept")
}

func TestOpenAIsNodeClientChats(t *testing.T) {
	c := newClients(t)
	require.Equal(t, "chela\necho: one\necho: two\necho: three\necho: four echo: four\n400\n", c.script(`
		import OpenAI from "openai";
		const ai = new OpenAI({ baseURL: process.env.URL + "/v1", apiKey: process.env.TOKEN });
		const model = (await ai.models.list()).data[0].id;
		console.log(model);
		console.log((await ai.chat.completions.create({ model, messages: [{ role: "user", content: "one" }] })).choices[0].message.content);
		console.log(await ai.chat.completions.stream({ model, messages: [{ role: "user", content: "two" }] }).finalContent());
		const first = await ai.responses.create({ model, input: "three" });
		console.log(first.output_text);
		let pieces = "";
		const stream = ai.responses.stream({ model, input: "four", previous_response_id: first.id }).on("response.output_text.delta", (e) => pieces += e.delta);
		const last = await stream.finalResponse();
		console.log(pieces, last.output[0].content[0].text);
		await ai.responses.create({ model: "gpt-5", input: "five" }).catch((e) => console.log(e.status));`))
	require.Len(t, c.model.LastRequest().Messages, 3, "the second response continues the first")
}

func TestOpenClawsOwnCommandsWork(t *testing.T) {
	c := newClients(t)
	require.Contains(t, c.output(c.openclaw("gateway", "call", "health", "--json")), `"defaultAgentId": "main"`)
	c.run("gateway", "call", "cron.add", "--params", `{"name":"Sweep","schedule":{"kind":"every","everyMs":3600000},"payload":{"kind":"agentTurn","message":"Sweep."}}`)
	require.Contains(t, c.output(c.openclaw("cron", "list")), "Sweep")
	require.Contains(t, c.output(c.openclaw("agent", "--agent", "main", "--message", "from the command")), "echo: from the command")

	tui := c.onTerminal(c.openclaw("tui"))
	t.Cleanup(func() {
		_, _ = tui.Process.Kill(), tui.Wait()
		if t.Failed() {
			t.Log(tui.expect(""))
		}
	})
	say := func(line string) {
		_, err := tui.keys.WriteString("\x1b[200~" + line + "\x1b[201~\r")
		require.NoError(t, err)
	}
	tui.expect("echo: from the command")
	tui.expect("idle")
	// The TUI stays busy for good if a reply ends before it has handled the answer to its
	// chat.send, so the model takes a moment, as any real one does.
	c.model.Script(fakemodel.Reply{Text: "echo: from the terminal", Delay: 2 * time.Second})
	say("from the terminal")
	tui.expect("echo: from the terminal")
	tui.expect("idle")
	c.model.Script(fakemodel.Call("exec", `{"command":"echo $((6*7))x","elevated":true}`))
	say("leave the sandbox")
	tui.expect("May I do this?")
	say("/approve")
	tui.expect("result: 42x")
	tui.expect("idle")
	say("/new")
	tui.expect("new session")
	require.NotContains(t, tui.expect(""), "There is no parameter")
	require.Len(t, c.model.Requests(), 4)
}
