//go:build unix

package localmodel

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestADownloadedModelIsDescribedWithoutStartingTheChild(t *testing.T) {
	s := newServer(t)
	require.NoError(t, provide(t, s, "me/good:1b"))
	s.Command = filepath.Join(s.Dir, "gone")
	for model, want := range map[string]string{"me/good:1b": `{"capabilities":["completion","tools"]}`, "absent": ""} {
		resp, err := (&http.Client{Transport: Thrifty{Server: s}}).Post("http://any/api/show", "application/json", strings.NewReader(`{"model":"`+model+`"}`))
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
	s.KeepAlive = time.Hour
	for range 2 {
		resp, err := (&http.Client{Transport: s}).Get("http://any/env")
		require.NoError(t, err)
		env, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.NotContains(t, string(env), "hunter2")
		require.Contains(t, string(env), "OLLAMA_HOST=127.0.0.1:")
		require.Contains(t, string(env), "OLLAMA_NO_CLOUD=1")
		require.Contains(t, string(env), "OLLAMA_KEEP_ALIVE=1h0m0s")
		require.NotContains(t, string(env), "OLLAMA_NOPRUNE")
		require.NoError(t, s.Close())
	}
}

func TestAChildThatDiesAtOnceIsReportedWithItsLog(t *testing.T) {
	s := newServer(t)
	s.Command = filepath.Join(t.TempDir(), "ollama")
	writeFile(t, s.Command, "#!/bin/sh\nexit 1\n")
	_, err := s.Address(t.Context())
	require.ErrorContains(t, err, filepath.Join(s.Dir, "ollama.log"))
}

func TestAHomeOfTheFirstReleaseNeedsNoDownload(t *testing.T) {
	s := newServer(t)
	s.Command, s.HTTP = "", nil
	program := filepath.Join(s.Dir, "ollama", "bin", "ollama")
	writeFile(t, program, ollamaScript(t, "0.34.2"))
	writeFile(t, filepath.Join(s.Dir, "models", "ready", "owner%2Fname"), `{"capabilities":["completion","tools"]}`)
	ready, err := s.Ready("owner/name")
	require.NoError(t, err)
	require.True(t, ready)
	found, err := s.Program()
	require.NoError(t, err)
	require.Equal(t, program, found)
	_, err = s.Address(t.Context())
	require.NoError(t, err)
}
