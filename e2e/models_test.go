package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestAFallbackAnswersAndModelsStatusSaysWhy(t *testing.T) {
	fake, in := &fakemodel.Server{}, emptyInstall(t)
	in.env = append(in.env, "ANTHROPIC_API_KEY="+fakemodel.Key)
	in.write("chela.json", fmt.Sprintf(`{
		gateway: { port: 0 },
		models: { providers: { anthropic: { baseUrl: %q }, google: { baseUrl: %[1]q } } },
		agents: { defaults: {
			model: { primary: "sonnet", fallbacks: ["google/gemini-3.5-flash", "groq/keyless"] },
			models: { "anthropic/claude-sonnet-5": { alias: "sonnet" } },
		} },
	}`, serve(t, fake)))
	require.Regexp(t, `anthropic/claude-sonnet-5 +sonnet +200000 +images, reasoning, local\n`, in.run("models", "list"))

	in.gateway()
	fake.Script(fakemodel.Fail(http.StatusPaymentRequired, "no credit on "+fakemodel.Key))
	require.Contains(t, in.run("agent", "hello"), "echo: hello")
	status := in.run("models", "status")
	require.Regexp(t, `(?s)claude-sonnet-5 +The anthropic account is out of credit.*no credit on \[redacted secret\].*no failure known.*Set GROQ_API_KEY`, status)

	var report models.Report
	require.NoError(t, codec.Unmarshal([]byte(in.run("models", "status", "--json")), &report))
	require.Equal(t, llm.Billing, report.Models[0].Keys[0].Failure)

	require.Regexp(t, `claude-sonnet-5 +answered in \d+ ms`, in.run("models", "status", "--probe"))
	in.run("agent", "again")
	require.Equal(t, "anthropic-messages", fake.LastRequest().API)
	require.Empty(t, fake.Refusals())
}
