package provider_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// reserving notes the longest reply that a meter would reserve for.
type reserving struct {
	llm.Model
	longest *int
}

func (r reserving) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	*r.longest = min(cmp.Or(req.MaxTokens, r.Info().MaxTokens), r.Info().MaxTokens)
	return r.Model.Generate(ctx, req, stream)
}

func (w *world) watchReserved() *int {
	longest := new(int)
	w.Meter = func(m llm.Model) llm.Model { return reserving{m, longest} }
	return longest
}

func TestEveryProtocolSendsTheLimitThatIsReserved(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		reserved := w.watchReserved()
		w.Providers["aws"] = provider.Provider{API: "bedrock-converse-stream", Keys: []string{fakemodel.Key}}
		for _, ref := range []string{"groq/m", "openai/m", "azure/m", "anthropic/m", "google/m", "aws/m", "ollama/m", "openrouter/openrouter/auto"} {
			for _, own := range []int{0, 300, 1 << 20} {
				req := hello()
				req.MaxTokens = own
				w.ask(req, ref)
				require.Positive(t, *reserved, ref)
				require.Equal(t, *reserved, w.LastRequest().MaxTokens, ref)
			}
		}
	})
}

func TestAModelThatTakesNoLimitHasItsWindowReserved(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		reserved := w.watchReserved()
		w.Script(fakemodel.Fail(http.StatusBadRequest, "Unsupported parameter: max_tokens"))
		for range 2 {
			req := hello()
			req.MaxTokens = 300
			w.ask(req, "groq/m")
			require.Equal(t, []int{0, 128_000}, []int{w.LastRequest().MaxTokens, *reserved})
		}
	})
}

func TestALowerLimitThatAServiceStatesIsSentAndReserved(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		reserved := w.watchReserved()
		for ref, refusal := range map[string]string{
			"groq/a": "max_tokens is too large: 8192. This model supports at most 4096 completion tokens, whereas you provided 8192.",
			"groq/b": "`max_tokens` must be less than or equal to `4096`",
			"groq/c": "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
		} {
			w.Script(fakemodel.Fail(http.StatusBadRequest, refusal))
			for range 2 {
				w.ask(hello(), ref)
				require.Equal(t, []int{4096, 4096}, []int{w.LastRequest().MaxTokens, *reserved}, refusal)
			}
		}
	})
}

func TestOpenRouterIsHeldToThePriceThatIsAssumed(t *testing.T) {
	run(t, func(t *testing.T, w *world) {
		w.tune("openrouter/a/priced", provider.Settings{Priced: true})
		w.MaxPrice = models.MaxPrice
		const ceiling = `{"max_price":{"prompt":5,"completion":25}}`
		for model, want := range map[string]string{"openrouter/auto": ceiling, "a/b": ceiling, "a/priced": "", "a/b:free": "", "openai/gpt-4o": ""} {
			w.ask(hello(), "openrouter/"+model)
			require.Equal(t, want, w.routing, model)
		}
		w.Script(fakemodel.Fail(http.StatusNotFound, "No endpoints found that satisfy the max price for this request"))
		_, err := w.try(hello(), "openrouter/a/dear")
		failure, ok := errors.AsType[*llm.Error](err)
		require.True(t, ok)
		require.Contains(t, failure.Explain(), "Give its price as cost in models.providers.openrouter.models")
	})
}
