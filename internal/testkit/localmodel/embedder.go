package localmodel

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/provider/localmodel"
)

// Embedder is the name in Ollama of sentence-transformers/all-MiniLM-L6-v2.
const Embedder = "all-minilm-l6-v2"

// StartEmbedder runs Ollama with [Embedder] until the test ends, and returns its root URL.
func StartEmbedder(t testing.TB) string {
	t.Helper()
	program, dir := Program(t), t.TempDir()
	env := map[string]string{"PATH": os.Getenv("PATH"), "HTTPS_PROXY": Tripwire(t)}
	server := &localmodel.Server{Dir: dir, Command: program, Window: 512, Getenv: func(name string) string { return env[name] }}
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	address, err := server.Address(t.Context())
	require.NoError(t, err)

	post := func(path string, body []byte) {
		resp, err := http.Post("http://"+address+path, "application/json", bytes.NewReader(body))
		require.NoError(t, err)
		defer resp.Body.Close()
		answer, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.Less(t, resp.StatusCode, http.StatusMultipleChoices, string(answer))
	}
	// `ollama create` would lose the folder of 1_Pooling/config.json.
	source, digests := os.DirFS(installed(t, "CHELA_TEST_EMBEDDER")), map[string]string{}
	require.NoError(t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		digests[name] = fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		post("/api/blobs/"+digests[name], data)
		return err
	}))
	files, err := codec.Marshal(digests)
	require.NoError(t, err)
	post("/api/create", fmt.Appendf(nil, `{"model":%q,"files":%s,"stream":false}`, Embedder, files))
	return "http://" + address
}
