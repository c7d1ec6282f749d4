package setup

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/localmodel"
)

// scripted is a console that gives its answers in turn, and then ends.
type scripted struct {
	strings.Builder
	answers []string
	end     error
}

func (c *scripted) Ask(_ context.Context, question string, _ bool) (string, error) {
	c.WriteString(question + "\n")
	if len(c.answers) == 0 {
		return "", c.end
	}
	answer := c.answers[0]
	c.answers = c.answers[1:]
	return answer, nil
}

func (*scripted) Progress(string) (localmodel.Progress, func()) { panic("nothing is downloaded") }

// A firstRun is a set-up on a terminal, with an empty home and no model server.
type firstRun struct {
	*Setup
	console *scripted
	// tried has each model that was tried, and failure is what the next try gets.
	tried   []string
	failure error
}

func newFirstRun(t *testing.T, answers ...string) *firstRun {
	c, err := config.Load(t.TempDir(), nil)
	require.NoError(t, err)
	r := &firstRun{console: &scripted{answers: answers, end: io.EOF}}
	r.Setup = &Setup{Config: c, HTTP: &http.Client{Transport: pages{}}, Console: r.console, Interactive: true, Terminal: true, Save: true}
	r.Try = func(_ context.Context, _ *config.Config, ref string) error {
		r.tried = append(r.tried, ref)
		return r.failure
	}
	return r
}

func TestAnAmbiguousKeyGoesOnlyToTheVendorThatIsNamed(t *testing.T) {
	const key = "sk-" + keyTail
	r := newFirstRun(t, "", "9", key, "1.", "", "key", key, "none", "1", key, "", "DeepSeek")
	require.NoError(t, os.WriteFile(r.file(".env"), []byte("# mine\nOTHER=1\nDEEPSEEK_API_KEY=\n"), 0o644))
	require.NoError(t, r.UseModel(t.Context(), ""))

	require.Len(t, r.tried, 1)
	require.True(t, strings.HasPrefix(r.tried[0], "deepseek/"))
	require.Equal(t, r.tried[0], r.Model())
	require.Equal(t, key, r.Config.Vars.Get("DEEPSEEK_API_KEY"))
	require.Contains(t, r.Config.Secrets, key)
	require.Contains(t, r.console.String(), "set baseUrl and apiKey")
	require.NotContains(t, r.console.String(), keyTail)

	saved, err := os.ReadFile(r.file(".env"))
	require.NoError(t, err)
	require.Equal(t, "# mine\nOTHER=1\nDEEPSEEK_API_KEY='"+key+"'\n", string(saved))
	info, err := os.Stat(r.file(".env"))
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
}

func TestAKeyThatFailsIsNotKeptAndTheQuestionReturns(t *testing.T) {
	for reason, failure := range map[string]error{
		"Groq refused the key":      &llm.Error{Kind: llm.Auth, Status: 401},
		"has no credit":             &llm.Error{Kind: llm.Billing, Status: 402},
		"is limiting":               &llm.Error{Kind: llm.RateLimit, Status: 429},
		"Groq could not be reached": &llm.Error{Kind: llm.Unavailable},
		"is having an outage":       &llm.Error{Kind: llm.Unavailable, Status: 503},
		"Cause: not in your region": &llm.Error{Kind: llm.Auth, Status: 403, Detail: "not in your region"},
		"does not serve":            &llm.Error{Kind: llm.NotFound, Status: 404},
		// A connection that breaks is not Ctrl-D.
		`Post "x": EOF`: &url.Error{Op: "Post", URL: "x", Err: io.EOF},
	} {
		r := newFirstRun(t, "1", "gsk_"+keyTail)
		r.failure = failure
		require.ErrorIs(t, r.UseModel(t.Context(), ""), ErrLeft)
		_, after, found := strings.Cut(r.console.String(), reason)
		require.True(t, found, r.console.String())
		require.Contains(t, after, "Choose 1 to 3")
		require.Empty(t, r.Config.Vars.Get("GROQ_API_KEY"))
		require.NoFileExists(t, r.file(".env"))
		require.NoFileExists(t, r.file("chela.json"))
	}
}

// withLocalModel has the third way offer a model whose size is unknown, so that this
// machine's memory does not count. The program is never started.
func (r *firstRun) withLocalModel(t *testing.T) *firstRun {
	self, err := os.Executable()
	require.NoError(t, err)
	r.Config.LocalModel.Model = "unsized:1b"
	r.Local = &localmodel.Server{Dir: t.TempDir(), Command: self, HTTP: &http.Client{Transport: unreachable{}}}
	return r
}

type unreachable struct{}

func (unreachable) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, os.ErrDeadlineExceeded
}

func TestTheQuestionBeforeADownloadCanBeLeftOrDeclined(t *testing.T) {
	for _, end := range []error{io.EOF, ErrInterrupted} {
		for asked, answers := range map[int][]string{1: {"3"}, 2: {"3", "n"}} {
			r := newFirstRun(t, answers...).withLocalModel(t)
			r.console.end = end
			require.ErrorIs(t, r.UseModel(t.Context(), ""), ErrLeft)
			require.Contains(t, r.console.String(), "Go ahead?")
			require.Equal(t, asked, strings.Count(r.console.String(), "Choose 1 to 3"))
		}
	}
	r := newFirstRun(t).withLocalModel(t)
	require.ErrorContains(t, r.UseModel(t.Context(), "local/unsized:1b"), "run `chela onboard --model local/unsized:1b`")
	r.Terminal = false
	require.ErrorContains(t, r.UseModel(t.Context(), ""), "OPENAI_API_KEY", "a pipe that ends is told what to set")
}

func TestEveryQuestionCanBeLeft(t *testing.T) {
	for _, end := range []error{io.EOF, ErrInterrupted} {
		for _, answers := range [][]string{nil, {"1"}, {"1", "sk-" + keyTail}} {
			r := newFirstRun(t, answers...)
			r.console.end = end
			require.ErrorIs(t, r.UseModel(t.Context(), ""), ErrLeft)
			require.Equal(t, 1, strings.Count(r.console.String(), "Choose 1 to 3"))
			require.Empty(t, r.tried)
		}
	}
	r := newFirstRun(t, "1")
	r.console.end = os.ErrClosed
	require.ErrorIs(t, r.UseModel(t.Context(), ""), os.ErrClosed, "a broken terminal is not asked forever")
}

func TestAPipeIsToldWhatToSetOnAMachineTooSmallForALocalModel(t *testing.T) {
	r := newFirstRun(t).withLocalModel(t)
	r.Terminal = false
	r.Local.HTTP.Transport = hugeModels{}
	err := r.UseModel(t.Context(), "")
	require.ErrorContains(t, err, "name a smaller model")
	require.ErrorContains(t, err, "OPENAI_API_KEY")
}

// hugeModels is a registry whose every model takes an exabyte.
type hugeModels struct{}

func (hugeModels) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"layers":[{"size":1000000000000000000}]}`))}, nil
}
