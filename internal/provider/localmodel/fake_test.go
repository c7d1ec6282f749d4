//go:build unix

package localmodel

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// TestMain makes the test binary an Ollama when it is started as one.
func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:], " ") {
	case "serve":
		panic(http.ListenAndServe(os.Getenv("OLLAMA_HOST"), fakeOllama(os.Getenv("OLLAMA_MODELS"))))
	case "--version":
		fmt.Println("Warning: could not connect to a running Ollama instance\nWarning: client version is " + Version)
	default:
		os.Exit(m.Run())
	}
}

// fakeOllama keeps blobs and manifests as Ollama does, and like it cleans up nothing
// after a conversion. What becomes of a model depends on a word in its name.
func fakeOllama(models string) http.Handler {
	write := func(name, content string) {
		path := filepath.Join(models, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			panic("cannot write " + path)
		}
	}
	putBlob := func(content string) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
		write("blobs/"+blobName(digest), content)
		return digest
	}
	manifestOf := func(model string) string { return "manifests/registry.ollama.ai/" + model + "/latest" }
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(modelRequest) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var req modelRequest
			if r.Method != http.MethodGet && json.UnmarshalRead(r.Body, &req) != nil {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			fmt.Fprint(w, answer(req))
		})
	}
	const layers = `{"status":"pulling manifest"}
{"status":"pulling a","digest":"a","total":90}
{"status":"pulling a","digest":"a","total":90,"completed":90}
{"status":"pulling b","digest":"b","total":10,"completed":10}
`
	handle("GET /api/version", func(modelRequest) string { return `{"version":"` + Version + `"}` })
	handle("GET /env", func(modelRequest) string { return strings.Join(os.Environ(), "\n") })
	handle("POST /api/pull", func(req modelRequest) string {
		switch {
		case os.Getenv("OLLAMA_NOPRUNE") == "":
			return `{"error":"what a cut pull had left was pruned"}`
		case req.Model == "cut":
			return layers
		case req.Model == "typo":
			return `{"error":"pull model manifest: file does not exist"}`
		}
		write(manifestOf(req.Model), "{}")
		return layers + `{"status":"success"}`
	})
	handle("POST /api/show", func(req modelRequest) string {
		switch req.Model {
		case "plain":
			return `{"capabilities":["completion"],"model_info":{"general.parameter_count":999885952}}`
		case "guidable":
			return `{"capabilities":["completion"],"model_info":{"general.parameter_count":4299915632}}`
		case "embedder":
			return `{"capabilities":["embedding"],"model_info":{"general.parameter_count":7567295488}}`
		}
		return `{"capabilities":["completion","tools"]}`
	})
	handle("DELETE /api/delete", func(req modelRequest) string {
		if err := os.Remove(filepath.Join(models, manifestOf(req.Model))); err != nil {
			panic(err)
		}
		return ""
	})
	mux.HandleFunc("POST /api/blobs/{digest}", func(w http.ResponseWriter, r *http.Request) {
		if content, err := io.ReadAll(r.Body); err != nil || putBlob(string(content)) != r.PathValue("digest") {
			http.Error(w, `{"error":"digest mismatch"}`, http.StatusBadRequest)
		}
	})
	handle("POST /api/create", func(req modelRequest) string {
		for name, digest := range req.Files {
			if !exists(filepath.Join(models, "blobs", blobName(digest))) {
				return `{"error":"no blob for ` + name + `"}`
			}
		}
		weights := putBlob("f16 weights")
		if strings.Contains(req.Model, "broken") {
			write("ollama-safetensors123/fp16", "half of the weights")
			return `{"status":"converting model"}` + "\n" + `{"error":"unknown tensor"}`
		}
		if req.Quantize != "" {
			weights = putBlob(req.Quantize + " weights")
		}
		write(manifestOf(req.Model), `{"layers":[{"digest":"`+weights+`"}]}`)
		return `{"status":"success"}`
	})
	return mux
}

// ollamaScript is a program that claims a version, and otherwise is the fake.
func ollamaScript(t *testing.T, version string) string {
	self, err := os.Executable()
	require.NoError(t, err)
	return fmt.Sprintf("#!/bin/sh\n[ \"$1\" = serve ] && exec '%s' serve\necho 'Warning: client version is %s'\n", self, version)
}

func writeFile(t *testing.T, path, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
}

// laptop is a machine with room for any model of these tests.
var laptop = machine{platform: "linux/amd64", freeDisk: 100e9, memory: memory{total: 16e9, available: 12e9}}

// newServer runs the fake on a laptop that reaches only loopback, with nothing on PATH.
func newServer(t *testing.T) *Server {
	self, err := os.Executable()
	require.NoError(t, err)
	t.Setenv("PATH", t.TempDir())
	s := &Server{Dir: filepath.Join(t.TempDir(), "local"), Command: self, Window: 16384, Getenv: os.Getenv, HTTP: withRegistry(nil)}
	s.runOn(laptop)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func (s *Server) runOn(m machine) { s.inspect = func(string) machine { return m } }

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// withRegistry returns a client that finds only the given documents beyond loopback.
// With none, it cannot get there at all.
func withRegistry(documents map[string]string) *http.Client {
	return &http.Client{Transport: transportFunc(func(req *http.Request) (*http.Response, error) {
		document, found := documents[req.URL.String()]
		switch {
		case req.URL.Hostname() == "127.0.0.1":
			return http.DefaultTransport.RoundTrip(req)
		case documents == nil:
			return nil, fmt.Errorf("there is no route to %s", req.URL.Host)
		case !found:
			return &http.Response{StatusCode: http.StatusNotFound, Status: "404 Not Found", Body: http.NoBody}, nil
		}
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(document))}, nil
	})}
}

func unseen(string) (Progress, func()) { return func(int64, int64) {}, func() {} }

// provide plans and downloads a model.
func provide(t *testing.T, s *Server, model string) error {
	plan, err := s.Plan(t.Context(), model)
	if err != nil {
		return err
	}
	return s.Apply(t.Context(), plan, unseen)
}

// filesIn lists a folder, which may be missing.
func filesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
