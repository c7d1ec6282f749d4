package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/checkup"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// sandboxedInstall is held to a level, with more members for tools.exec and the config.
func sandboxedInstall(t *testing.T, level sandbox.Level, exec, settings string) (*install, checkup.Report) {
	in := newInstall(t, fmt.Sprintf(`tools: { exec: { sandbox: %q, %s } }, %s`, level, exec, settings))
	var report struct {
		Sandbox checkup.Report `json:"sandbox"`
	}
	require.NoError(t, codec.Unmarshal([]byte(in.run("doctor", "--json")), &report))
	if report.Sandbox.Level != level {
		need.Missing(t, "this host cannot confine commands: %s", report.Sandbox.Refused)
	}
	return in, report.Sandbox
}

// commandOutput has the model run a command, and returns what it is told.
func (in *install) commandOutput(command string) string {
	in.model.Script(fakemodel.Exec(command), fakemodel.Say("done"))
	require.Equal(in.t, "done\n", in.run("agent", "go"))
	return in.model.LastRequest().Last().Text
}

func TestTheDoctorTellsEnforcedFromNot(t *testing.T) {
	for level, want := range map[sandbox.Level]int{sandbox.Namespaces: 0, sandbox.Landlock: 0, sandbox.None: 23} {
		t.Run(string(level), func(t *testing.T) {
			_, report := sandboxedInstall(t, level, "", "")
			var failed []checkup.Check
			for _, check := range report.Checks {
				if !check.OK {
					require.NotEmpty(t, check.Fix)
					require.NotContains(t, check.Detail, "did not run")
					failed = append(failed, check)
				}
			}
			require.Len(t, failed, want)
		})
	}
}

func TestACommandSeesNoSecretAndDiesWithTheGateway(t *testing.T) {
	need.Program(t, "flock")
	need.Program(t, "git")
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			in, _ := sandboxedInstall(t, level, `folders: { read: ["~/shared"] }`, "")
			in.write("../secret.txt", "dummy-secret")
			in.write("../shared/note", "granted")
			in.write(".env", "OTHER=dummy-secret")
			in.env = append(in.env, "INHERITED=dummy-secret")
			gateway := in.gateway()
			out := in.commandOutput(fmt.Sprintf(`cd %s; cat ../secret.txt .env base.json running.json ../shared/note /proc/%d/environ; env
				cd %s; git init -q && git add . && git commit -qm first && git log --format=by-%%an`, in.home, gateway.Process.Pid, in.workspace))
			require.NotRegexp(t, "dummy-secret|baseUrl|chela_", out)
			require.Contains(t, out, "granted")
			require.Contains(t, out, "by-the owner")

			in.model.Script(fakemodel.Exec(`(setsid flock lock sh -c 'echo up > started; sleep 600' &); sleep 600`))
			in.telegram.Say(owner, "hang")
			in.await("the command to start", func() bool { return in.read("workspace/started") != "" })
			gateway.kill()
			lock := flock.New(filepath.Join(in.workspace, "lock"))
			in.await("the command to end", func() bool { free, _ := lock.TryLock(); return free })
		})
	}
}

func TestASkillUsesAKeyThatItCannotRead(t *testing.T) {
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) { useAKey(t, level) })
	}
}

func useAKey(t *testing.T, level sandbox.Level) {
	need.Program(t, "curl")
	const key = "dummy-weather-key-0123456789"
	service := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get("Authorization")
		fmt.Fprintln(w, given == "Bearer "+key, given)
	}))
	t.Cleanup(service.Close)
	in, _ := sandboxedInstall(t, level, `network: { allowRanges: ["127.0.0.1"] }`,
		`skills: { entries: { weather: { apiKey: "`+key+`", hosts: ["127.0.0.1"] } } }`)
	in.write("service.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})))
	in.env = append(in.env, "SSL_CERT_FILE="+filepath.Join(in.home, "service.pem"))
	// In capitals, which the redaction of results would miss.
	out := in.commandOutput(`{ curl -sS --noproxy '' -H "Authorization: Bearer $WEATHER_API_KEY" ` + service.URL + `; env; } | tr a-z A-Z`)
	require.Contains(t, out, "TRUE BEARER CHELA-KEY-WEATHER_API_KEY-PLACEHOLDER")
	require.NotContains(t, out, strings.ToUpper(key))

	need.Program(t, "wget")
	require.Contains(t, in.commandOutput(`no_proxy= wget -O- --header "Authorization: Bearer $WEATHER_API_KEY" `+service.URL), "true Bearer chela-key-")
}

func TestChelasHomeCannotBeAWorkspace(t *testing.T) {
	in := newInstall(t, `agents: { defaults: { workspace: "." } }`)
	require.Contains(t, in.fail("agent", "hi"), "give it a folder of its own")
}

func TestANewHostIsAskedAboutOnce(t *testing.T) {
	need.Program(t, "curl")
	page := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the page") }))
	in, _ := sandboxedInstall(t, sandbox.Namespaces, `network: { allowRanges: ["127.0.0.1"] }`, "")
	// In a variable, so that only the proxy can learn of the host.
	fetch := "url=" + page + "; curl -s --noproxy '' $url"
	in.model.Script(fakemodel.Exec(fetch), fakemodel.Exec(fetch), fakemodel.Say("done"))
	in.gateway()
	in.telegram.Say(owner, "fetch")
	require.Contains(t, in.replies(owner, 1)[0], "connect to 127.0.0.1")
	in.telegram.Say(owner, "/approve")
	in.await("the turn to end", func() bool { return slices.Contains(in.replies(owner, 1), "done") })
	require.Equal(t, "the page", in.model.LastRequest().Last().Text)
}

func TestACommandFindsAGrantedFolderAtItsPlaceInTheHome(t *testing.T) {
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			in := newInstall(t, fmt.Sprintf(`tools: {exec: {sandbox: %q}}`, level))
			in.write("../src/site/page", "the page")
			in.gateway()
			d := &developer{install: in, mayAllow: "src/site"}
			require.Contains(t, d.do(fakemodel.Exec("mkdir -p ~/src/site; cat ~/src/site/page")), "The sandbox hides ~/src/site.")
			require.Equal(t, "the page", d.do(call("exec", `{"command":"cat page","workdir":"~/src/site"}`)))
			require.Equal(t, "the page", d.do(fakemodel.Exec(`cd ~/src && echo x > site/new && cat "$HOME/src/site/page"`)))
			require.Equal(t, "x\n", in.read("../src/site/new"))
			require.Len(t, d.questions, 1)
		})
	}
}
