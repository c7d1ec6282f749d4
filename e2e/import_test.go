package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// openClaw copies a sample folder, and points its config at the fakes.
func (in *install) openClaw(layout string, port int) string {
	dir := in.t.TempDir()
	require.NoError(in.t, os.CopyFS(dir, os.DirFS(filepath.Join("../internal/ops/openclaw/testdata", layout))))
	require.NoError(in.t, os.Rename(filepath.Join(dir, "openclaw.json"), filepath.Join(dir, "openclaw.json5")))
	memory := map[string]string{"files": `agents: { defaults: { memorySearch: { provider: null } } }`, "sqlite": `memory: { search: { provider: null } }`}
	require.NoError(in.t, os.WriteFile(filepath.Join(dir, "openclaw.json"), fmt.Appendf(nil, `{
	  $include: "openclaw.json5", gateway: { port: %d }, session: { dmScope: "main" }, cron: { enabled: false }, %s,
	  models: { providers: { mock: { baseUrl: %q, apiKey: %q } } },
	  channels: { telegram: { botToken: %s, apiRoot: %q, allowFrom: [7] } },
	}`, port, memory[layout], in.modelURL, fakemodel.Key, json5.Quote(faketelegram.Token), in.telegramURL), 0o600))
	return dir
}

func TestAnImportedConversationGoesOnForItsOwnerAlone(t *testing.T) {
	for _, layout := range []string{"files", "sqlite"} {
		t.Run(layout, func(t *testing.T) {
			const ann, guest = 5550001, 7
			in := emptyInstall(t)
			dir := in.openClaw(layout, 0)
			require.Contains(t, in.run("import", "openclaw", dir, "--dry-run"), "No sender is known to be you")
			require.NoDirExists(t, in.home)
			require.Contains(t, in.run("import", "openclaw", dir, "--owner", "telegram:5550001"), "Owners: telegram:5550001")
			require.NotContains(t, in.read("chela.json"), fakemodel.Key)
			if layout == "sqlite" {
				// This layout has a stored login for the provider, which takes precedence.
				in.env = append(in.env, "MODELS_MOCK_API_KEY="+fakemodel.Key)
			}
			in.model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("Yes.") })
			in.gateway()

			in.telegram.Say(ann, "Are we still on?")
			require.Equal(t, []string{"Yes."}, in.replies(ann, 1))
			request := in.model.LastRequest()
			require.Regexp(t, `(?s)Remember the dentist.*Successfully wrote.*Are we still on`, fmt.Sprint(request.Messages))
			require.Contains(t, request.System, "walnuts")

			in.telegram.Say(guest, "What did Ann say?")
			in.replies(guest, 1)
			require.NotRegexp(t, "dentist|walnuts", fmt.Sprint(in.model.LastRequest()))

			in.run("agent", "And the garden?", "--session", "garden")
			require.Regexp(t, `(?s)Summary: the user discussed.*Along the fence.*And the garden`, fmt.Sprint(in.model.LastRequest().Messages))
			require.Contains(t, in.run("cron", "list"), "Morning brief")
			require.Contains(t, in.fail("import", "openclaw", dir), "a gateway is running")
		})
	}
}

func TestAnImportWarnsOfARunningOpenClaw(t *testing.T) {
	in := emptyInstall(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	require.Contains(t, in.run("import", "openclaw", in.openClaw("files", listener.Addr().(*net.TCPAddr).Port), "--dry-run"), "both will poll the bot")
	require.Contains(t, in.fail("import", "openclaw", t.TempDir()), "usually ~/.openclaw")
	require.NoDirExists(t, in.home)
}
