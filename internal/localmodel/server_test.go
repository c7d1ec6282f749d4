//go:build unix

package localmodel_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/localmodel"
)

// TestMain makes the test binary an Ollama when it is started as one.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		panic(http.ListenAndServe(os.Getenv("OLLAMA_HOST"), fakeOllama()))
	}
	os.Exit(m.Run())
}

func fakeOllama() http.Handler {
	mux := http.NewServeMux()
	answer := func(pattern string, byRequest map[string]string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			text, ok := byRequest[string(body)]
			if !ok {
				w.WriteHeader(http.StatusBadRequest)
			}
			fmt.Fprint(w, text)
		})
	}
	const layers = `{"status":"pulling manifest"}
{"status":"pulling a","digest":"a","total":90}
{"status":"pulling a","digest":"a","total":90,"completed":90}
{"status":"pulling b","digest":"b","total":10,"completed":10}
`
	answer("GET /api/version", map[string]string{"": `{"version":"0.24.0"}`})
	answer("GET /env", map[string]string{"": strings.Join(os.Environ(), "\n")})
	answer("POST /api/pull", map[string]string{
		`{"model":"me/good:1b"}`: layers + `{"status":"success"}`,
		`{"model":"plain"}`:      layers + `{"status":"success"}`,
		`{"model":"cut"}`:        layers,
		`{"model":"typo"}`:       `{"error":"pull model manifest: file does not exist"}`,
	})
	answer("POST /api/show", map[string]string{
		`{"model":"me/good:1b"}`: `{"capabilities":["completion","tools"]}`,
		`{"model":"plain"}`:      `{"capabilities":["completion"]}`,
	})
	return mux
}

func newServer(t *testing.T) *localmodel.Server {
	self, err := os.Executable()
	require.NoError(t, err)
	s := &localmodel.Server{Dir: t.TempDir(), Command: self, Window: 4096, Getenv: os.Getenv}
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestOnlyAWholePullOfAToolCallerCounts(t *testing.T) {
	s := newServer(t)
	for model, complaint := range map[string]string{"plain": "cannot call tools", "cut": "cut short", "typo": "does not exist"} {
		require.ErrorContains(t, s.Download(t.Context(), model, func(int64, int64) {}), complaint)
	}
	var seen [][2]int64
	require.NoError(t, s.Download(t.Context(), "me/good:1b", func(done, total int64) { seen = append(seen, [2]int64{done, total}) }))
	require.Equal(t, [][2]int64{{0, 90}, {90, 90}, {100, 100}}, seen)
	require.Equal(t, []string{"me/good:1b"}, s.Models())
}

func TestADownloadedModelIsDescribedWithoutStartingTheChild(t *testing.T) {
	s := newServer(t)
	require.NoError(t, s.Download(t.Context(), "me/good:1b", func(int64, int64) {}))
	require.NoError(t, s.Close())
	s.Command = filepath.Join(s.Dir, "gone")
	for model, want := range map[string]string{"me/good:1b": `{"capabilities":["completion","tools"]}`, "absent": ""} {
		resp, err := (&http.Client{Transport: localmodel.Thrifty{Server: s}}).Post("http://any/api/show", "application/json", strings.NewReader(`{"model":"`+model+`"}`))
		require.NoError(t, err)
		shown, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, want, string(shown))
		require.Equal(t, want == "", resp.StatusCode == http.StatusNotFound)
	}
}

func TestTheChildInheritsNoSecretAndComesBackOnDemand(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "hunter2")
	t.Setenv("OLLAMA_HOST", "0.0.0.0")
	s := newServer(t)
	for range 2 {
		resp, err := (&http.Client{Transport: s}).Get("http://any/env")
		require.NoError(t, err)
		env, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.NotContains(t, string(env), "hunter2")
		require.Contains(t, string(env), "OLLAMA_HOST=127.0.0.1:")
		require.Contains(t, string(env), "OLLAMA_NO_CLOUD=1")
		require.NoError(t, s.Close())
	}
}

func TestAChildThatDiesAtOnceIsReportedWithItsLog(t *testing.T) {
	s := newServer(t)
	s.Command = "false"
	_, err := s.Address(t.Context())
	require.ErrorContains(t, err, filepath.Join(s.Dir, "ollama.log"))
}
