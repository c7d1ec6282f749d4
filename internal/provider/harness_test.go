package provider_test

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/memnet"
)

// A world is a registry whose every request, to whatever address, reaches the fake
// on a network in memory and a fake clock.
type world struct {
	*provider.Registry
	*fakemodel.Server
	t   *testing.T
	env map[string]string
	log strings.Builder
	// handler, if set, answers in place of the fake.
	handler http.HandlerFunc
	// text and thought are what the last call streamed and did not take back.
	text, thought string
	restarts      int
	// routing is what the last request to OpenRouter had under "provider".
	routing string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func run(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w, stop := newWorld(t)
		defer stop()
		test(t, w)
	})
}

func newWorld(t *testing.T) (w *world, stop func()) {
	w = &world{t: t, Server: &fakemodel.Server{}, env: map[string]string{
		"AZURE_OPENAI_API_KEY": fakemodel.Key, "AZURE_OPENAI_ENDPOINT": "https://mine.openai.azure.com/",
	}}
	for _, vendor := range provider.Vendors() {
		w.env[vendor.KeyVar] = fakemodel.Key
	}
	network, secrets := &memnet.Network{}, &secret.Redactor{}
	secrets.Add(fakemodel.Key)
	stop = network.Serve("127.0.0.1:1", http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Meant-For"), "https://openrouter.ai/") {
			w.takeRouting(r)
		}
		if w.handler != nil {
			w.handler(out, r)
		} else {
			w.ServeHTTP(out, r)
		}
	}))
	w.Registry = &provider.Registry{
		Providers: map[string]provider.Provider{}, Getenv: func(name string) string { return w.env[name] },
		Log: slog.New(slog.NewTextHandler(&w.log, nil)), Redact: secrets.Redact, Meter: func(m llm.Model) llm.Model { return m },
		HTTP: &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			r.Header.Set("Meant-For", r.URL.String())
			r.URL.Scheme, r.URL.Host = "http", "127.0.0.1:1"
			return network.Client().Transport.RoundTrip(r)
		})},
	}
	return w, stop
}

// takeRouting removes the member of a request that only OpenRouter knows, as that does before it
// passes the request on.
func (w *world) takeRouting(r *http.Request) {
	var members map[string]codec.Raw
	body, _ := io.ReadAll(r.Body) // The fake refuses a body that is cut short.
	w.routing = ""
	if codec.Unmarshal(body, &members) == nil && members["provider"] != nil {
		w.routing = string(members["provider"])
		body = bytes.Replace(body, []byte(`,"provider":`+w.routing), nil, 1)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
}

func (w *world) chain(refs ...string) llm.Model {
	w.t.Helper()
	m, err := w.Chain("", refs...)
	require.NoError(w.t, err)
	return m
}

func (w *world) try(req *llm.Request, refs ...string) (llm.Message, error) {
	w.text, w.thought, w.restarts = "", "", 0
	return w.chain(refs...).Generate(w.t.Context(), req, func(d llm.Delta) {
		if d.Restart {
			w.text, w.thought, w.restarts = "", "", w.restarts+1
		}
		w.text, w.thought = w.text+d.Text, w.thought+d.Thought
	})
}

func (w *world) ask(req *llm.Request, refs ...string) llm.Message {
	w.t.Helper()
	reply, err := w.try(req, refs...)
	require.NoError(w.t, err)
	return reply
}

// step adds a reply to the conversation, with a result for each of its calls.
func (w *world) step(req *llm.Request, ref string, reply fakemodel.Reply) llm.Message {
	w.t.Helper()
	w.Script(reply)
	m := w.ask(req, ref)
	req.Messages = append(req.Messages, m)
	for _, call := range m.Calls {
		req.Messages = append(req.Messages, call.Result("did "+call.Name, false))
	}
	return m
}

func (w *world) tune(ref string, settings provider.Settings) {
	name, id, _ := strings.Cut(ref, "/")
	w.Providers[name] = provider.Provider{Models: map[string]provider.Settings{id: settings}}
}

// asked lists the model of each request so far.
func (w *world) asked() (models []string) {
	for _, r := range w.Requests() {
		models = append(models, r.Model)
	}
	return models
}

var readTool = llm.ToolSpec{Name: "read", Description: "Read a file", Schema: codec.Raw(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)}

func user(text string, images ...llm.Image) llm.Message {
	return llm.Message{Role: llm.User, Text: text, Images: images}
}

func hello(images ...llm.Image) *llm.Request {
	return &llm.Request{System: "Be brief.", Tools: []llm.ToolSpec{readTool}, Messages: []llm.Message{user("hello", images...)}}
}

func reads(paths ...string) (reply fakemodel.Reply) {
	for _, path := range paths {
		reply.Calls = append(reply.Calls, llm.Call{Name: "read", Args: `{"path":"` + path + `"}`})
	}
	return reply
}

// noise returns a picture that does not compress.
func noise(t *testing.T, width, height int) llm.Image {
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var data bytes.Buffer
	require.NoError(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, picture))
	return llm.Image{MIME: "image/png", Data: data.Bytes()}
}
