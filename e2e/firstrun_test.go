package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// knownZone spares a first run the question of the time zone.
const knownZone = "CHELA__AGENTS__DEFAULTS__USER_TIMEZONE=UTC"

// firstRun is an empty install on a machine where no model server runs and no
// program is installed.
func firstRun(t *testing.T) *install {
	in := emptyInstall(t)
	nothing := serve(t, http.NotFoundHandler())
	in.env = append(in.env, "PATH="+t.TempDir(), "CHELA__GATEWAY__PORT=0", "OLLAMA_HOST="+nothing,
		"CHELA__MODELS__PROVIDERS__LLAMACPP__BASE_URL="+nothing, "CHELA__MODELS__PROVIDERS__LMSTUDIO__BASE_URL="+nothing, offerOfRecall+"false", knownZone)
	return in
}

// offerOfRecall begins the variable that lets a first run offer the model for search by meaning.
const offerOfRecall = "CHELA__AGENTS__DEFAULTS__MEMORY_SEARCH__BUILTIN__OFFER="

// withKey puts a key of OpenAI's in the environment, and the fake model in its place.
func (in *install) withKey() *install {
	in.env = append(in.env, "OPENAI_API_KEY="+fakemodel.Key,
		"CHELA__MODELS__PROVIDERS__OPENAI__BASE_URL="+in.modelURL, "CHELA__MODELS__PROVIDERS__OPENAI__API=openai-completions")
	return in
}

// pipe runs chela with input, and returns all that it prints.
func (in *install) pipe(input string, args ...string) (string, error) {
	cmd := in.command(args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (in *install) mustPipe(input string, args ...string) string {
	in.t.Helper()
	output, err := in.pipe(input, args...)
	require.NoError(in.t, err, output)
	return output
}

func TestAFirstChatFindsAKeyAndRemembersTheModel(t *testing.T) {
	in := firstRun(t).withKey()
	output := in.mustPipe("\ufeffhello\r\n\n/new\nagain\n/exit\nnever")
	require.Contains(t, output, "Using openai/")
	require.True(t, strings.HasSuffix(output, "echo: hello\nStarted a new conversation.\necho: again\n"), output)
	require.Contains(t, in.read("chela.json"), `primary: "openai/`)
	require.NotContains(t, in.read("chela.json"), fakemodel.Key)
	require.NotEmpty(t, in.read("gateway.token"))
	require.NotEmpty(t, in.read("workspace/AGENTS.md"))
	require.Equal(t, "echo: back\n", in.mustPipe("back"))
}

func TestANamedModelBecomesTheDefaultOnceItAnswers(t *testing.T) {
	in := firstRun(t).withKey()
	output, err := in.pipe("hi\n", "--model", "opnai/x")
	require.Error(t, err)
	require.Contains(t, output, "openai")
	require.Contains(t, in.fail("onboard", "--model", "opnai/x"), "openai")
	require.Empty(t, in.read("chela.json"))

	in.mustPipe("hi\n", "--model", "openai/first")
	in.mustPipe("hi\n", "--model", "openai/second")
	require.Contains(t, in.read("chela.json"), `"openai/first"`)
	in.run("onboard", "--model", "openai/third")
	require.Contains(t, in.read("chela.json"), `"openai/third"`)
}

func TestWithNoModelEachWayInSaysWhatToSet(t *testing.T) {
	in := firstRun(t)
	for _, args := range [][]string{nil, {"agent", "hi"}, {"onboard", "--quick"}} {
		complaint := in.fail(args...)
		require.Contains(t, complaint, "OPENAI_API_KEY")
		require.Contains(t, complaint, "chela onboard")
	}
	require.Contains(t, in.run("agent", "/help"), "/status")
	require.Contains(t, in.run("gateway", "call", "tools.execute", "--params", `{"name": "ls"}`), "AGENTS.md", "a tool needs none")
	require.Contains(t, in.run("doctor"), "the agent main has no model set")
	require.Contains(t, in.fail("statsu"), "status")
}

func TestNothingIsInstalledWithoutConsent(t *testing.T) {
	in := firstRun(t)
	var requests atomic.Int32
	// The archive and the model are tiny, so that they fit whatever machine runs the test.
	host := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodHead:
			w.Header().Set("Content-Length", "1000")
		case strings.HasSuffix(r.URL.Path, "/tree/main"):
			fmt.Fprint(w, `[{"path":"model.safetensors","size":1000}]`)
		case strings.HasSuffix(r.URL.Path, "/config.json"):
			fmt.Fprint(w, `{"architectures":["LlamaForCausalLM"]}`)
		default:
			requests.Add(1)
			http.NotFound(w, r)
		}
	}))
	in.env = append(in.env, "HF_ENDPOINT="+host, "CHELA__LOCAL_MODEL__MODEL=me/tiny",
		"CHELA__LOCAL_MODEL__MIRROR="+host, "CHELA__LOCAL_MODEL__SHA256="+strings.Repeat("a", 64))
	for _, answer := range []string{"n\n", "what?\n", ""} {
		output, err := in.pipe(answer, "onboard")
		require.Error(t, err)
		require.Contains(t, output, "download Ollama")
		require.NoDirExists(t, filepath.Join(in.home, "local"))
	}
	require.Zero(t, requests.Load())
	output, err := in.pipe("y\n", "onboard")
	require.Error(t, err)
	require.Contains(t, output, "404 Not Found")
	require.EqualValues(t, 1, requests.Load())
	require.Empty(t, in.read("chela.json"))
}

func TestAgentAndGatewayFindAModelWithoutSavingIt(t *testing.T) {
	in := firstRun(t).withKey()
	require.Contains(t, in.mustPipe("line one\r\nline two\r\n", "agent", "summarize"), "echo: summarize\n\nline one\nline two\n")
	refusal, _ := in.pipe("/reset\n", "agent")
	require.Contains(t, refusal, "starts like a command")
	output, err := in.pipe("\x00\x01", "agent", "summarize")
	require.Error(t, err)
	require.Contains(t, output, "not text")
	in.gateway()
	require.Equal(t, "echo: hi\n", in.run("agent", "hi"))
	require.Empty(t, in.read("chela.json"))
}

func TestOnboardingGivesAnOwnerABotAndCanBeRepeated(t *testing.T) {
	in := firstRun(t).withKey()
	in.env = append(in.env, "API="+in.telegramURL)
	in.write("chela.json", "{\n  // my own server\n  channels: { telegram: { apiRoot: '${API}' } }\n}\n")

	output, err := in.pipe("999:wrong-secret\n", "onboard")
	require.Error(t, err)
	require.Contains(t, output, "@BotFather")
	require.NotContains(t, output, "wrong-secret")
	require.Empty(t, in.read(".env"))

	output = in.mustPipe(fmt.Sprintf(" %s \n%d\n", faketelegram.Token, owner), "onboard")
	require.Contains(t, output, "@fake_bot")
	saved, env := in.read("chela.json"), in.read(".env")
	require.Contains(t, saved, "// my own server")
	require.Contains(t, saved, "'${API}'")
	require.NotContains(t, saved+output, faketelegram.Token)

	in.run("onboard")
	in.run("onboard", "--quick")
	require.Equal(t, saved, in.read("chela.json"))
	require.Equal(t, env, in.read(".env"))

	in.gateway()
	in.telegram.Say(owner, "/status")
	require.Contains(t, in.replies(owner, 1)[0], "Your role: owner")
}
