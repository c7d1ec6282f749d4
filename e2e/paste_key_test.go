package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

const (
	firstQuestion = "Choose 1 to 3 (Ctrl-D leaves): "
	keyQuestion   = "goes back): "
	goodKey       = "sk-proj-0123456789-good"
)

// paste is what a terminal sends for pasted text, and for the Enter after it.
func paste(text string) string { return "\x1b[200~" + text + "\x1b[201~\r" }

// withOpenAI puts a service in OpenAI's place that takes only goodKey, and sets no key.
func (in *install) withOpenAI() *install {
	address := serve(in.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case key == goodKey:
			in.model.ServeHTTP(w, r)
		case strings.HasSuffix(key, "-broke"):
			http.Error(w, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota."}}`, http.StatusTooManyRequests)
		default:
			http.Error(w, `{"error":{"code":"invalid_api_key","message":"Incorrect API key provided: `+key+`"}}`, http.StatusUnauthorized)
		}
	}))
	in.env = append(in.env, "CHELA__MODELS__PROVIDERS__OPENAI__BASE_URL="+address+"/v1", "CHELA__MODELS__PROVIDERS__OPENAI__API=openai-responses")
	return in
}

// chatAndLeave sends one message, and returns the screen once the program has ended well.
func (term *terminal) chatAndLeave() string {
	term.in.t.Helper()
	term.answer("> ", "hello\r")
	screen := term.expect("echo: hello")
	term.answer("> ", "\x04")
	require.NoError(term.in.t, term.Wait())
	return screen
}

func (in *install) requirePrivate(name string) {
	in.t.Helper()
	info, err := os.Stat(filepath.Join(in.home, name))
	require.NoError(in.t, err)
	require.EqualValues(in.t, 0o600, info.Mode().Perm(), name)
}

func TestOneCommandLeadsToAReplyByAPastedKey(t *testing.T) {
	in := firstRun(t).withOpenAI()
	in.env = slices.DeleteFunc(in.env, func(setting string) bool { return setting == knownZone })
	closed := httptest.NewServer(nil)
	closed.Close()
	in.env = append(in.env, "CHELA__MODELS__PROVIDERS__GROQ__BASE_URL="+closed.URL, "CHELA__MODELS__PROVIDERS__ANTHROPIC__BASE_URL="+in.modelURL)
	term := in.terminal()
	for key, reason := range map[string]string{
		"sk-proj-0123456789-wrong": "OpenAI refused the key",
		"sk-proj-0123456789-broke": "has no credit",
		"gsk_0123456789abcdef":     "Groq could not be reached",
		"sk-ant-oat01-0123456789":  "not an API key",
	} {
		term.answer(firstQuestion, "1\r")
		term.answer(keyQuestion, key+"\r")
		term.expect(reason)
	}
	term.answer(firstQuestion, "1\r")
	require.Empty(t, in.read(".env"))
	require.Empty(t, in.model.Requests())
	term.answer(keyQuestion, paste(`export OPENAI_API_KEY="`+goodKey+"\"\r"))
	term.expect("The key works")
	term.answer("Your city, for the time zone", "Springfield\r")
	term.answer("Your city, for the time zone", "münchen\r")
	term.expect("Your time zone is Europe/Berlin")
	require.Contains(t, in.read("chela.json"), "Europe/Berlin")

	// The key is a secret in this very process.
	term.expect("Ctrl-D leaves.")
	in.write("workspace/note.txt", "found "+goodKey)
	in.model.Script(fakemodel.Call("read", `{"path":"note.txt"}`))
	term.answer("> ", "read it\r")
	term.expect("found " + secret.Mask)

	require.NotContains(t, term.chatAndLeave(), "0123456789")
	require.Equal(t, "OPENAI_API_KEY='"+goodKey+"'\n", in.read(".env"))
	in.requirePrivate(".env")
	require.NotContains(t, in.read("chela.json")+in.read("chat.history")+in.read("chat.log"), goodKey)
	require.Equal(t, "echo: back\n", in.mustPipe("back"))
}

func TestTheFirstQuestionIsLeftWithCtrlCOrCtrlD(t *testing.T) {
	in := firstRun(t)
	for _, key := range []string{"\x03", "\x04"} {
		term := in.terminal()
		term.answer(firstQuestion, "1\r")
		term.answer(keyQuestion, key)
		term.expect("No model was set up.")
		require.NoError(t, term.Wait())

		term = in.terminal("onboard")
		term.answer(firstQuestion, key)
		term.expect("no model was set up")
		require.Error(t, term.Wait())
	}
	term := in.terminal("onboard", "--quick")
	require.NotContains(t, term.expect("OPENAI_API_KEY"), firstQuestion)
	require.Error(t, term.Wait())
	require.Empty(t, in.read("chela.json"))
}

func TestTheFirstQuestionReturnsAfterALocalModelFailsAndYesSkipsIt(t *testing.T) {
	in := firstRun(t).withOpenAI()
	missing := filepath.Join(t.TempDir(), "no-ollama")
	in.env = append(in.env, "CHELA__LOCAL_MODEL__COMMAND="+missing)
	term := in.terminal("onboard", "--yes")
	require.NotContains(t, term.expect(missing), firstQuestion)
	require.Error(t, term.Wait())

	term = in.terminal()
	term.answer(firstQuestion, "3\r")
	term.expect("That did not work")
	term.expect(missing)
	term.answer(firstQuestion, "1\r")
	term.answer(keyQuestion, goodKey+"\r")
	term.chatAndLeave()
}

func TestTheFirstQuestionIsAlsoAskedBesideAGatewayWithNoModel(t *testing.T) {
	in := firstRun(t).withOpenAI()
	in.gateway()
	term := in.terminal()
	term.answer(firstQuestion, "1\r")
	term.answer(keyQuestion, goodKey+"\r")
	term.chatAndLeave()
}
