package localmodel

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/localmodel"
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

	require.NoError(t, os.CopyFS(filepath.Join(dir, "source"), os.DirFS(installed(t, "CHELA_TEST_EMBEDDER"))))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Modelfile"), []byte("FROM ./source\n"), 0o600))
	create := exec.CommandContext(t.Context(), program, "create", Embedder)
	create.Dir, create.Env = dir, []string{"HOME=" + dir, "OLLAMA_HOST=" + address}
	output, err := create.CombinedOutput()
	require.NoError(t, err, string(output))
	return "http://" + address
}
