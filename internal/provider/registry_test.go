package provider_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestAddresses(t *testing.T) {
	for want, c := range map[string]struct {
		name       string
		provider   provider.Provider
		ollamaHost string
	}{
		"http://box:11434/api/chat":              {name: "ollama", ollamaHost: "box"},
		"http://127.0.0.1:9/api/chat":            {name: "ollama", ollamaHost: "0.0.0.0:9"},
		"http://[::1]:11434/api/chat":            {name: "ollama", ollamaHost: "[::1]"},
		"https://box/ollama/api/chat":            {name: "ollama", ollamaHost: "https://box/ollama/"},
		"http://box:1/api/chat":                  {"ollama", provider.Provider{BaseURL: "http://box:1/v1/"}, "other"},
		"http://box/v1/chat/completions":         {name: "openai", provider: provider.Provider{BaseURL: "http://box/v1"}},
		"http://box/v1/responses":                {name: "openai", provider: provider.Provider{BaseURL: "http://box/v1", API: "openai-responses"}},
		"http://box/v1/messages":                 {name: "anthropic", provider: provider.Provider{BaseURL: "http://box/v1"}},
		"https://box/openai/v1/chat/completions": {name: "azure", provider: provider.Provider{BaseURL: "https://box/openai/v1/"}},

		"https://mine.openai.azure.com/openai/deployments/m/chat/completions?api-version=2024-10-21": {name: "azure", provider: provider.Provider{APIVersion: "2024-10-21"}},
		"https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse-stream":                    {name: "amazon-bedrock", provider: provider.Provider{Region: "eu-west-1"}},
	} {
		t.Run(want, func(t *testing.T) {
			run(t, func(t *testing.T, w *world) {
				w.Providers[c.name], w.env["OLLAMA_HOST"] = c.provider, c.ollamaHost
				w.ask(hello(), c.name+"/m")
				require.Equal(t, want, w.LastRequest().Header.Get("Meant-For"))
			})
		})
	}
}

func TestBedrockSignsWithAnAccessKey(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.env = map[string]string{"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": "aws-secret", "AWS_SESSION_TOKEN": "aws-token", "AWS_REGION": "eu-west-1"}
		w.ask(hello(), "amazon-bedrock/m")
		header := w.LastRequest().Header
		require.Contains(t, header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=AKID/20000101/eu-west-1/bedrock/aws4_request")
		require.Equal(t, "aws-token", header.Get("X-Amz-Security-Token"))
		require.Subset(t, w.Secrets(), []string{"aws-secret", "aws-token"})
	})
}

func TestAModelThatCannotBeAskedSaysWhy(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.env = nil
		for ref, want := range map[string]string{
			"gpt-5":       `Write it as "provider/model"`,
			"antropic/m":  `did you mean "anthropic"?`,
			"anthropic/m": "Set ANTHROPIC_API_KEY or models.providers.anthropic.apiKey",
			"azure/mine":  "Set AZURE_OPENAI_ENDPOINT",
		} {
			_, err := w.Chain("", ref)
			require.ErrorContains(t, err, want)
		}
		require.Equal(t, "ollama/m", w.ask(hello(), "anthropic/m", "ollama/m").Author.Ref())
	})
}

func TestEveryVendorsDefaultModelAnswers(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		for _, vendor := range provider.Vendors() {
			w.env = map[string]string{vendor.KeyVar: vendor.Name + "-key"}
			require.Equal(t, "echo: hello", w.ask(hello(), vendor.Name+"/"+vendor.DefaultModel).Text)
			require.Contains(t, w.Secrets(), vendor.Name+"-key")
		}
	})
}

func TestAKeyLeavesNeitherByRedirectNorInAnError(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.Script(fakemodel.Reply{Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {"http://127.0.0.2/v1/messages"}}})
		_, err := w.try(hello(), "anthropic/m")
		require.Equal(t, llm.NotFound, llm.KindOf(err))
		require.Len(t, w.Requests(), 1)

		w.Script(fakemodel.Fail(http.StatusUnauthorized, "Incorrect key: "+fakemodel.Key))
		_, err = w.try(hello(), "anthropic/m")
		require.ErrorContains(t, err, "Incorrect key: [redacted secret]")
		require.NotContains(t, w.log.String(), fakemodel.Key)
	})
}
