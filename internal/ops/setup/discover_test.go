package setup

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/config"
)

// pages is a network that answers "host/path body" and has nothing else.
type pages map[string]string

func (p pages) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	w := httptest.NewRecorder()
	page, ok := p[r.URL.Host+r.URL.Path+string(body)]
	if !ok {
		w.WriteHeader(http.StatusNotFound)
	}
	w.Body.WriteString(page)
	return w.Result(), err
}

func TestDiscoveryOrder(t *testing.T) {
	network := pages{
		"127.0.0.1:11434/api/tags":                  `{"models":[{"name":"embed"},{"name":"cloud","remote_host":"https://x"},{"name":"plain"},{"name":"large"},{"name":"good"}]}`,
		`127.0.0.1:11434/api/show{"model":"embed"}`: `{"capabilities":["embedding","tools"]}`,
		`127.0.0.1:11434/api/show{"model":"cloud"}`: `{"capabilities":["completion","tools"]}`,
		`127.0.0.1:11434/api/show{"model":"plain"}`: `{"capabilities":["completion"]}`,
		`127.0.0.1:11434/api/show{"model":"large"}`: `{"capabilities":["completion"],"model_info":{"general.parameter_count":4299915632}}`,
		`127.0.0.1:11434/api/show{"model":"good"}`:  `{"capabilities":["completion","tools"]}`,
		"127.0.0.1:8080/v1/models":                  `{"data":[{"id":"m.gguf","owned_by":"llamacpp"}]}`,
		"127.0.0.1:1234/api/v0/models": `{"data":[{"id":"e","type":"embeddings","state":"loaded"},
		  {"id":"plain","type":"llm","state":"loaded"},{"id":"tools","type":"llm","capabilities":["tool_use"]}]}`,
	}
	find := func(environ ...string) finding {
		c, err := config.Load(t.TempDir(), environ)
		require.NoError(t, err)
		f, ok := discover(t.Context(), c, &http.Client{Transport: network})
		require.Equal(t, f.model != "", ok)
		return f
	}
	require.Equal(t, "openai", find("OPENAI_API_KEY=k").provider)
	require.Equal(t, "groq", find("GROQ_API_KEYS=k,l").provider)
	require.Equal(t, "ollama/good", find().ref())
	require.Equal(t, "llamacpp/m.gguf", find("OLLAMA_HOST=:9").ref())
	delete(network, `127.0.0.1:11434/api/show{"model":"good"}`)
	require.Equal(t, "ollama/large", find().ref(), "it can be guided")
	delete(network, "127.0.0.1:11434/api/tags")
	network["127.0.0.1:8080/v1/models"] = `{"data":[{"id":"some other program"}]}`
	require.Equal(t, "lmstudio/tools", find().ref())
	network["127.0.0.1:1234/api/v0/models"] = "<html>"
	require.Zero(t, find())
}
