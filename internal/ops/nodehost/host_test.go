package nodehost

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// options describe a machine without a sandbox, whose user has these files.
func options(t *testing.T, s Settings, files ...string) Options {
	user := t.TempDir()
	for _, name := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(user, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(user, name), []byte(name), 0o600))
	}
	s.Gateway = "127.0.0.1:1"
	host := setting.Host{Home: filepath.Join(user, ".chela"), Vars: setting.Vars{"HOME": user, "PATH": filepath.Join(user, "bin")}}
	return Options{Host: host, Settings: s, Say: t.Logf, Level: sandbox.None}
}

func ask(t *testing.T, h *Host, command string, params any) string {
	data, err := codec.Marshal(params)
	require.NoError(t, err)
	result := h.carryOut(t.Context(), wire.Request{Command: command, ParamsJSON: string(data), Key: string(data)})
	if !result.OK {
		return "refused: " + result.Error.Message
	}
	return result.PayloadJSON
}

func TestOnlyGrantedFilesAreRead(t *testing.T) {
	o := options(t, Settings{Commands: Sandboxed, Read: []string{"~/docs"}}, "docs/a/b.txt", "docs-old/c", "secret", ".ssh/id", ".chela/.env")
	in := func(name string) string { return filepath.Join(o.Vars["HOME"], name) }
	for link, target := range map[string]string{"docs/out": "../secret", "docs/up": in(""), "docs/in": in("docs/a/b.txt"), "docs/keys": "../.ssh"} {
		require.NoError(t, os.Symlink(target, in(link)))
	}
	require.NoError(t, os.WriteFile(in("docs/big"), nil, 0o600))
	require.NoError(t, os.Truncate(in("docs/big"), wire.MaxFileBytes+1))
	h, err := New(o)
	require.NoError(t, err)
	fetch := func(path string) string { return ask(t, h, wire.Fetch, wire.PathParams{Path: path, MaxBytes: 1 << 40}) }
	for _, path := range []string{"~/docs/a/b.txt", "~/docs/in"} {
		require.Contains(t, fetch(path), `"base64":"ZG9jcy9hL2IudHh0"`)
	}
	for _, path := range []string{"~/secret", "~/missing", "~/docs/../secret", "~/docs-old/c", "~/docs/out", "~/docs/up/secret", "../identity.json", "../node.json"} {
		require.Contains(t, fetch(path), "refused: the file does not exist, or", path)
	}
	require.Contains(t, ask(t, h, wire.List, wire.PathParams{Path: "~/docs/up"}), "refused")
	require.Contains(t, fetch("~/docs/big"), "larger than")
	require.Contains(t, fetch("~/docs"), wire.IsFolder)
	require.JSONEq(t, `{"ok":true,"entries":[{"name":"b.txt","size":12,"isDir":false}],"truncated":false}`, ask(t, h, wire.List, wire.PathParams{Path: "~/docs/a"}))

	o.Settings.Read = []string{"~"}
	h, err = New(o)
	require.NoError(t, err)
	require.Contains(t, fetch("~/secret"), `"ok":true`)
	for _, path := range []string{"~/.ssh/id", "~/docs/keys/id", "~/.chela/.env", "../identity.json/.."} {
		require.Contains(t, fetch(path), "holds keys", path)
	}

	for want, s := range map[string]Settings{
		"holds keys": {Write: []string{"~/.chela/node"}}, "memory of programs": {Read: []string{"/"}}, "is a file": {Read: []string{"~/secret"}},
		"could be anywhere": {Read: []string{"docs"}}, "lead anywhere": {Write: []string{"~/docs"}, Read: []string{"~/docs/later"}},
	} {
		s.Gateway, s.Commands = o.Settings.Gateway, Off
		o.Settings = s
		_, err := New(o)
		require.ErrorContains(t, err, want)
	}
}

func TestWithoutASandboxNoCommandRuns(t *testing.T) {
	h, err := New(options(t, Settings{Commands: Sandboxed}))
	require.NoError(t, err)
	require.NotContains(t, h.Offer().Commands, wire.Run)
	require.Contains(t, ask(t, h, wire.Run, wire.RunParams{Script: "true"}), "own settings do not allow")
}

func TestARepeatGetsTheKeptResultOrAnUnknownOutcome(t *testing.T) {
	dir, runs := t.TempDir(), 0
	r := wire.Request{Command: wire.Run, ParamsJSON: "{}", Key: "k"}
	var do func() wire.Result
	// Each journal is that of a node which has just started.
	once := func() wire.Result { return (&journal{dir: dir}).once(r, do) }
	do = func() wire.Result {
		runs++
		require.Equal(t, "OUTCOME_UNKNOWN", once().Error.Code)
		return wire.Result{OK: true, PayloadJSON: "1"}
	}
	require.Equal(t, "1", once().PayloadJSON)
	require.Equal(t, "1", once().PayloadJSON)
	r.ParamsJSON = `{"other":1}`
	require.Contains(t, once().Error.Message, "another call")
	r.Key = ""
	require.Contains(t, once().Error.Message, "needs an idempotencyKey")
	require.Equal(t, 1, runs)
}

func TestANotificationStaysText(t *testing.T) {
	n := wire.Notification{Title: "--icon=x", Body: `<a href="x">a</a> & \074 " & do shell script "id`}
	require.Equal(t, []string{"--app-name=Chela", "--", "--icon=x", `&lt;a href="x"&gt;a&lt;/a&gt; &amp; \\074 " &amp; do shell script "id`}, notifierArgs("linux", n))
	require.Equal(t, []string{"--", n.Title, n.Body}, notifierArgs("darwin", n)[6:])
}

func TestPlainConnectionsStayOnLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"https://chela.example.test": "wss://chela.example.test/", "chela.example.test:8443/ws": "wss://chela.example.test:8443/ws",
		"localhost:18789": "ws://localhost:18789/", "http://[::1]:1": "ws://[::1]:1/", "HTTP://127.0.0.1": "ws://127.0.0.1/",
	} {
		got, err := socketURL(address)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for address, want := range map[string]string{
		"http://192.0.2.1:18789": "without TLS", "ws://127.0.0.1.example.test": "without TLS", "": "no gateway is set",
		"instal": "neither a command", "https://a.test/?token=x": "without a token", "ftp://a.test": "not a gateway's address",
	} {
		_, err := socketURL(address)
		require.ErrorContains(t, err, want)
	}
}

func TestSettingsAreReadAsPeopleSaveThem(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, Settings{}.Save(home))
	load := func(text string) (Settings, error) {
		require.NoError(t, os.WriteFile(filepath.Join(home, Folder, settingsFile), []byte(text), 0o600))
		return LoadSettings(home)
	}
	s, err := load("\uFEFF{ // Mine.\r\n read: ['~/a b',], }\r\n")
	require.NoError(t, err)
	require.Equal(t, Settings{Commands: Sandboxed, Read: []string{"~/a b"}}, s)
	_, err = load(`{command: "off"}`)
	require.ErrorContains(t, err, "its keys are gateway")
}

func TestLongOutputKeepsItsStartAndItsEnd(t *testing.T) {
	var out output
	for _, part := range [][]byte{[]byte("start"), make([]byte, 2<<20), []byte("end")} {
		_, _ = out.Write(part)
	}
	require.Regexp(t, `^start\x00+\n\[1572872 bytes of output were dropped\]\n\x00+end$`, out.String())
	require.Equal(t, wire.Ran{Error: context.Canceled.Error()}, ended(context.Canceled))
}
