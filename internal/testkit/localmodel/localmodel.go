// Package localmodel gives tests a real Ollama with a real small model, both from
// scripts/needs/ollama.sh.
package localmodel

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/provider/localmodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// The model's name, on Hugging Face and in Ollama, and its context size.
const (
	Model  = "HuggingFaceTB/SmolLM2-135M-Instruct"
	Window = 8192
)

// Start runs Ollama with [Model] until the test ends, and returns its root URL.
func Start(t testing.TB) string {
	t.Helper()
	program := Program(t)
	env := map[string]string{"PATH": os.Getenv("PATH"), "HF_ENDPOINT": Hub(t), "HTTPS_PROXY": Tripwire(t)}
	server := &localmodel.Server{Dir: t.TempDir(), Command: program, Window: Window, Getenv: func(name string) string { return env[name] }}
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	plan, err := server.Plan(t.Context(), Model)
	require.NoError(t, err)
	require.NoError(t, server.Apply(t.Context(), plan, func(string) (localmodel.Progress, func()) { return func(int64, int64) {}, func() {} }))
	address, err := server.Address(t.Context())
	require.NoError(t, err)
	return "http://" + address
}

// Program returns the path of Ollama, once no other test is using it: two models
// that share a few cores run many times slower than one after the other. A test calls
// this or [Start], once.
func Program(t testing.TB) string {
	t.Helper()
	program := installed(t, "CHELA_TEST_OLLAMA")
	turn := flock.New(program + ".lock")
	require.NoError(t, turn.Lock())
	t.Cleanup(func() { require.NoError(t, turn.Unlock()) })
	return program
}

// Hub serves [Model] as Hugging Face does, and returns a value for HF_ENDPOINT.
func Hub(t testing.TB) string {
	t.Helper()
	dir := installed(t, "CHELA_TEST_MODEL")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	var listing []string
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		lfs := ""
		if filepath.Ext(entry.Name()) == ".safetensors" {
			lfs = fmt.Sprintf(`,"lfs":{"oid":"%x"}`, sha256.Sum256(data))
		}
		listing = append(listing, fmt.Sprintf(`{"type":"file","path":%q,"size":%d%s}`, entry.Name(), len(data), lfs))
	}
	mux, files := http.NewServeMux(), "/"+Model+"/resolve/main/"
	mux.Handle("GET "+files, http.StripPrefix(files, http.FileServer(http.Dir(dir))))
	mux.HandleFunc("GET /api/models/"+Model+"/tree/main", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "[%s]", strings.Join(listing, ","))
	})
	return serve(t, mux)
}

// Tripwire returns a value for HTTPS_PROXY that keeps Ollama on this machine, and
// fails the test if it tries to leave.
func Tripwire(t testing.TB) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("Ollama tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func installed(t testing.TB, variable string) string {
	t.Helper()
	need.RealServer(t)
	path := os.Getenv(variable)
	if _, err := os.Stat(path); err != nil {
		need.Missing(t, "%s names nothing; scripts/needs/ollama.sh sets it", variable)
	}
	return path
}
