package provider_test

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/localmodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

const realWindow = 1024

func TestRealServers(t *testing.T) {
	root := localmodel.Start(t)
	t.Run("ollama", func(t *testing.T) {
		converse(t, "ollama", root+"/v1", realWindow)
		var running struct {
			Models []struct {
				Window int `json:"context_length"`
			} `json:"models"`
		}
		resp, err := http.Get(root + "/api/ps")
		require.NoError(t, err)
		defer resp.Body.Close()
		require.NoError(t, json.UnmarshalRead(resp.Body, &running))
		require.Equal(t, realWindow, running.Models[0].Window)
	})
	t.Run("llamacpp", func(t *testing.T) { converse(t, "llamacpp", startLlamaServer(t, weightsIn(t, root)), 0) })
}

// converse holds a real server to what the fake promises of it.
func converse(t *testing.T, name, baseURL string, window int) {
	var log strings.Builder
	registry := &provider.Registry{
		Providers: map[string]provider.Provider{name: {BaseURL: baseURL, Models: map[string]provider.Settings{
			localmodel.Model: {Window: window, MaxTokens: 40, Temperature: new(0.0)},
		}}},
		Getenv: func(string) string { return "" }, HTTP: http.DefaultClient, Log: slog.New(slog.NewTextHandler(&log, nil)),
		Redact: func(s string) string { return s }, Meter: func(m llm.Model) llm.Model { return m },
	}
	model, err := registry.Chain(llm.ThinkLow, name+"/"+localmodel.Model)
	require.NoError(t, err)
	info := model.Info()
	require.Equal(t, []any{realWindow, true, false}, []any{info.Window, info.Local, info.Vision})
	ask := func(req *llm.Request) llm.Message {
		var streamed strings.Builder
		reply, err := model.Generate(t.Context(), req, func(d llm.Delta) { streamed.WriteString(d.Text) })
		require.NoError(t, err)
		require.Equal(t, reply.Text, streamed.String())
		require.Positive(t, reply.Usage.Prompt())
		require.Positive(t, reply.Usage.Output)
		t.Logf("%q, %+v", reply.Text, reply.Usage)
		return reply
	}
	question := user("What is the capital of France?")
	require.Contains(t, ask(&llm.Request{Messages: []llm.Message{question}}).Text, "Paris")
	require.Equal(t, llm.StopLength, ask(&llm.Request{Messages: []llm.Message{question}, MaxTokens: 2}).Stop)

	schema := codec.Raw(`{"type":"object","properties":{"city":{"const":"Paris"}},"required":["city"],"additionalProperties":false}`)
	require.JSONEq(t, `{"city":"Paris"}`, ask(&llm.Request{Messages: []llm.Message{question}, Schema: schema}).Text)

	req, call := hello(noise(t, 2, 2)), llm.Call{ID: "call_1", Name: "read", Args: `{"path":"a"}`}
	req.Messages = append(req.Messages, llm.Message{Role: llm.Assistant, Calls: []llm.Call{call}}, call.Result("a cat", false))
	ask(req)

	long := []llm.Message{user(strings.Repeat("one two ", realWindow)), {Role: llm.Assistant, Text: "Noted."}, question}
	_, err = model.Generate(t.Context(), &llm.Request{Messages: long}, func(llm.Delta) {})
	require.Equal(t, llm.Overflow, llm.KindOf(err), "%v", err)
	require.NotContains(t, log.String(), "a model call failed")
}

// weightsIn returns the GGUF file that Ollama made of the model.
func weightsIn(t *testing.T, root string) string {
	resp, err := http.Post(root+"/api/show", "application/json", strings.NewReader(fmt.Sprintf(`{"model":%q}`, localmodel.Model)))
	require.NoError(t, err)
	defer resp.Body.Close()
	var shown struct {
		Modelfile string `json:"modelfile"`
	}
	require.NoError(t, json.UnmarshalRead(resp.Body, &shown))
	return regexp.MustCompile(`(?m)^FROM (.+)$`).FindStringSubmatch(shown.Modelfile)[1]
}

func startLlamaServer(t *testing.T, weights string) (baseURL string) {
	program := os.Getenv("CHELA_TEST_LLAMA_SERVER")
	if program == "" {
		need.Missing(t, "CHELA_TEST_LLAMA_SERVER names nothing; scripts/needs/llamacpp.sh sets it")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	server := exec.CommandContext(t.Context(), program, "--offline", "--model", weights, "--host", "127.0.0.1", "--port", port,
		"--ctx-size", fmt.Sprint(realWindow), "--parallel", "1", "--threads", "1")
	server.Env = []string{"HOME=" + t.TempDir()}
	var log strings.Builder
	server.Stdout, server.Stderr = &log, &log
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Wait()
		if t.Failed() {
			t.Log(log.String())
		}
	})
	root := "http://" + free.Addr().String()
	require.Eventually(t, func() bool {
		resp, err := http.Get(root + "/health")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}, time.Minute, 100*time.Millisecond)
	return root + "/v1"
}
