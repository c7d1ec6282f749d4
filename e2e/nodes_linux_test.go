package e2e

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/fakenode"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// until sends the owner's text, and returns the first new message that has one of the words.
func (in *install) until(text string, words ...string) (reply string) {
	in.t.Helper()
	before := len(in.telegram.Sent(owner))
	in.telegram.Say(owner, text)
	in.await(fmt.Sprint(words), func() bool {
		for _, reply = range faketelegram.Texts(in.telegram.Sent(owner)[before:]) {
			for _, word := range words {
				if strings.Contains(reply, word) {
					return true
				}
			}
		}
		return false
	})
	return reply
}

// onNode has the model make a call in a new conversation, and returns the question or the result.
func (in *install) onNode(c fakemodel.Reply) string {
	in.t.Helper()
	in.until("/new", "")
	in.model.Script(c)
	return in.until("go", "result:", question)
}

// beats starts a command that writes to a file until it is ended, and returns what waits for that end.
func (in *install) beats(node, file string, approve bool) (awaitEnd func()) {
	in.t.Helper()
	c := call("exec", `{"node":%q,"command":"echo $$ >> %[2]s.starts; flock %[2]s sh -c 'touch %[2]s.held; sleep 600'"}`, node, file)
	text := "go"
	if approve {
		require.Contains(in.t, in.onNode(c), question)
		text = "/approve"
	} else {
		in.until("/new", "")
		in.model.Script(c)
	}
	in.telegram.Say(owner, text)
	in.await("the command to start", func() bool { return os.Remove(file+".held") == nil })
	return func() {
		in.await("the command to end", func() bool { return exec.CommandContext(in.t.Context(), "flock", "-n", file, "true").Run() == nil })
	}
}

func TestACommandRunsOnChelasNodeWithinThatMachinesPolicy(t *testing.T) {
	need.Program(t, "flock")
	need.Program(t, "curl")
	// This server supplies a certificate and a free port, which the gateway keeps through a kill.
	tlsServer := httptest.NewTLSServer(nil)
	tlsServer.Close()
	in := newInstall(t, fmt.Sprintf(`gateway: {port: %d, tls: {enabled: true, certPath: "cert.pem", keyPath: "key.pem"}}`, tlsServer.Listener.Addr().(*net.TCPAddr).Port))
	key, err := x509.MarshalPKCS8PrivateKey(tlsServer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	in.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	in.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw})))
	gateway := in.gateway()

	laptop := newLaptop(t)
	large := strings.Repeat("0123456789abcdef", 1<<20)
	laptop.write("../docs/large.bin", large)
	laptop.write("../secret", "the secret")
	user := filepath.Dir(laptop.home)
	require.NoError(t, os.Mkdir(user+"/out", 0o700))
	require.Contains(t, laptop.fail("node", "http://192.0.2.1"), "without TLS")
	node := laptop.startNode(tlsServer.URL, "--ca", in.home+"/cert.pem", "--name", "laptop", "--read", user+"/docs", "--write", user+"/out")
	require.Regexp(t, `(?s)run commands in its sandbox.*/docs.*show notifications`, in.approveNode("laptop"))
	for _, name := range []string{"identity.json", "node.json"} {
		info, err := os.Stat(filepath.Join(laptop.home, "node", name))
		require.NoError(t, err)
		require.EqualValues(t, 0o600, info.Mode().Perm())
	}
	require.Contains(t, laptop.fail("node"), "running already")

	var reached atomic.Int32
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		_, _ = io.WriteString(w, "the site")
	}))
	curl := call("exec", `{"host":"node","command":"curl -s --noproxy '' %s"}`, site)
	require.Equal(t, "result: notes", in.onNode(call("exec", `{"node":"laptop","command":"tee %[1]s/out/copy < %[1]s/docs/notes.txt"}`, user)))
	require.Equal(t, "notes", laptop.read("../out/copy"))
	require.Contains(t, in.onNode(call("nodes", `{"action":"run","command":"ls ~/docs"}`)), "The user's home is "+user)
	denied := in.onNode(call("nodes", `{"action":"run","command":"cd %s; cat secret .chela/node/identity.json; echo x > docs/notes.txt; echo {} > .chela/node/node.json; exit 3"}`, user))
	require.Contains(t, denied, "exit status 3")
	require.NotRegexp(t, `the secret|"key"`, denied)
	require.Equal(t, "notes", laptop.read("../docs/notes.txt"))
	require.Contains(t, laptop.read("node/node.json"), "laptop")
	require.Contains(t, in.onNode(call("exec", `{"node":"laptop","command":"id","elevated":true}`)), "nothing here can lift")
	require.Contains(t, in.onNode(curl), "chela node --range")
	require.Contains(t, in.onNode(call("exec", `{"host":"node","command":"curl -s --noproxy '' %s"}`, strings.Replace(site, "127.0.0.1", "localhost", 1))), "does not let commands reach localhost")
	require.Zero(t, reached.Load())
	require.Contains(t, in.onNode(call("exec", `{"node":"laptop","command":"echo so far; sleep 600","timeout":2}`)), "killed after 2s")
	require.Contains(t, in.onNode(call("nodes", `{"action":"read","path":"~/docs"}`)), "notes.txt (5 bytes)")
	require.Contains(t, in.onNode(call("nodes", `{"action":"read","path":"~/secret"}`)), "not in a folder that this node grants")
	require.Contains(t, in.onNode(call("nodes", `{"action":"fetch","path":"~/docs/large.bin"}`)), "Saved as downloads/large.bin (16 MiB)")
	require.True(t, large == in.read("workspace/downloads/large.bin"))
	require.Contains(t, in.onNode(call("nodes", `{"action":"notify","text":"<b>$(id)"}`)), "was shown on laptop")
	require.Equal(t, "--app-name=Chela -- Chela &lt;b&gt;$(id)\n", laptop.read("../notified"))

	awaitEnd := in.beats("laptop", user+"/out/stopped", false)
	in.until("/stop", "")
	awaitEnd()
	awaitEnd = in.beats("laptop", user+"/out/killed", false)
	gateway.kill()
	awaitEnd()
	in.gateway()
	in.await("the model to be told", func() bool { return strings.Contains(in.model.LastRequest().Last().Text, "unknown") })
	in.awaitNode("laptop")
	require.Len(t, strings.Fields(laptop.read("../out/killed.starts")), 1)

	node.kill()
	in.await("the node to be gone", func() bool { return strings.Contains(in.run("nodes"), "last connected") })
	require.Contains(t, in.onNode(curl), "laptop is not connected")
	laptop.startNode("--host", "127.0.0.1", "--range", "127.0.0.1/32")
	require.Contains(t, in.approveNode("laptop"), "let commands reach 127.0.0.1")
	require.Equal(t, "result: the site", in.onNode(curl))
	in.run("nodes", "rename", "laptop", "old one")
	require.Contains(t, in.run("nodes", "describe", "old one"), "dir.list, file.fetch, system.notify, system.run")
	in.run("nodes", "remove", "old one")
	require.Contains(t, in.onNode(curl), "No node is paired")
}

func TestANodeIsPairedAndInstalledAsAService(t *testing.T) {
	in := newInstall(t, "")
	address, laptop := in.gateway().url, newLaptop(t)
	program := filepath.Join(laptop.home, "../bin/systemctl")
	require.NoError(t, os.WriteFile(program, []byte(systemctl), 0o700))
	t.Cleanup(func() {
		// The test's context has ended by now.
		stop := exec.CommandContext(context.Background(), program, "--user", "stop")
		stop.Env = laptop.env
		require.NoError(t, stop.Run())
	})
	install := laptop.startNode("install", address, "--name", "laptop", "--commands", "off")
	in.approveNode("laptop")
	require.NoError(t, install.Wait())
	in.awaitNode("laptop")
	require.Regexp(t, `active \(\S+/chela-node.service\)`, laptop.run("node", "status"))
	require.Contains(t, in.onNode(call("exec", `{"node":"laptop","command":"id"}`)), "does not offer system.run")
	require.Contains(t, laptop.run("node", "uninstall"), "not installed")
}

func TestAClusterRefusesAPairedMachineWithTheReason(t *testing.T) {
	member := newCluster(t, "").nodes[0]
	const reason = "a gateway on Postgres takes no nodes"
	require.Contains(t, (&fakenode.Node{Name: "phone"}).Connect(t, http.DefaultClient, member.url).Error.Message, reason)
	require.Contains(t, member.fail("nodes"), reason)
	require.Contains(t, member.run("gateway", "call", "tools.execute", "--params", `{"name":"exec","args":{"command":"id","host":"node"}}`), reason)
}

func TestACommandRunsOnOpenClawsOwnNode(t *testing.T) {
	need.Program(t, "flock")
	c := newClients(t)
	address, err := url.Parse(c.socket)
	require.NoError(t, err)
	// It has a home without the gateway's token, and offers no browser.
	user := t.TempDir()
	require.NoError(t, os.Mkdir(user+"/.openclaw", 0o700))
	require.NoError(t, os.WriteFile(user+"/.openclaw/openclaw.json", fmt.Appendf(nil, `{update: {checkOnStart: false}, telemetry: {enabled: false}, discovery: {mdns: {mode: "off"}},
		logging: {file: "%s/log"}, models: {catalogRefresh: {enabled: false}}, nodeHost: {browserProxy: {enabled: false}, autoUpdate: {enabled: false}}}`, user), 0o600))
	require.NoError(t, os.WriteFile(user+"/notes.txt", []byte("notes"), 0o600))
	node := &process{Cmd: c.openclaw("node", "run", "--host", "127.0.0.1", "--port", address.Port(), "--display-name", "claw")}
	node.Env, node.Stderr, node.WaitDelay = append(slices.Clone(node.Env), "HOME="+user, "TMPDIR="+user), t.Output(), time.Second
	require.NoError(t, node.Start())
	t.Cleanup(node.kill)
	require.Contains(t, c.approveNode("claw"), "run commands without a sandbox")

	require.Contains(t, c.onNode(call("exec", `{"host":"node","command":"cat ~/notes.txt; exit 4"}`)), "run this without a sandbox on the node claw:\ncat ~/notes.txt; exit 4")
	require.Equal(t, "result: notes\n\nError: exit status 4", c.until("/approve", "result:"))
	for path, want := range map[string]string{user + "/notes.txt": "result: notes", user: "notes.txt (5 bytes)", user + "/none": "file not found"} {
		require.Contains(t, c.onNode(call("nodes", `{"action":"read","path":%q}`, path)), question)
		require.Contains(t, c.until("/approve", "result:"), want)
	}
	awaitEnd := c.beats("claw", user+"/stopped", true)
	c.until("/stop", "")
	awaitEnd()
	require.Contains(t, c.output(c.openclaw("nodes", "invoke", "--node", "claw", "--command", "system.which", "--params", `{"bins":["sh"]}`, "--json")), `/sh"`)
}
