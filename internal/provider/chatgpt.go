package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/provider/responses"
	"github.com/chela-agent/chela/internal/provider/wire"
	"github.com/chela-agent/chela/internal/turn"
)

// usesPlan reports whether a provider's name means the ChatGPT plan. With a baseUrl it
// means a provider of the owner's own.
func (r *Registry) usesPlan(name string) bool {
	return name == chatgpt.Provider && r.Providers[name].BaseURL == ""
}

// checkSignIn says what keeps the plan from being used. A new sign-in ends the
// cooldowns that the one before it earned.
func (r *Registry) checkSignIn() error {
	if r.ChatGPT == nil {
		return turn.Notice("A ChatGPT plan serves only chat models. Name another provider.")
	}
	at, err := r.ChatGPT.SignedInAt()
	if err != nil {
		return err
	}
	if r.signedInAt.Swap(at.UnixNano()) != at.UnixNano() {
		r.health.forget(chatgpt.Provider)
	}
	return nil
}

// forget ends every cooldown of a provider.
func (h *health) forget(provider string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.cooldowns, func(s scope, _ cooldown) bool { return s.provider == provider })
}

// openPlan returns the model behind an endpoint that the plan pays for.
func (m *model) openPlan(e *wire.Endpoint) llm.Model {
	if m.settings.Temperature != nil {
		m.warnOnce("a ChatGPT plan does not take this setting, so it is left out", "temperature")
	}
	if m.settings.MaxTokens != 0 {
		m.warnOnce("a ChatGPT plan does not take this setting, so it is left out", "maxTokens")
	}
	return planModel{e, m.registry.ChatGPT}
}

// A planModel calls with the account's access token in place of a key.
type planModel struct {
	*wire.Endpoint
	account *chatgpt.Account
}

func (m planModel) Generate(ctx context.Context, req *llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	e := *m.Endpoint
	for rejected := ""; ; rejected = e.Key {
		var err error
		e.Key, err = m.account.Token(ctx, rejected)
		if ctx.Err() != nil {
			return llm.Message{}, context.Cause(ctx)
		} else if err != nil {
			return llm.Message{}, m.withoutToken(err)
		}
		reply, err := responses.NewForPlan(&e).Generate(ctx, req, stream)
		failure, failed := errors.AsType[*llm.Error](err)
		if !failed {
			return reply, err
		}
		// A token can be rejected before its time, so the first 401 gets a fresh one.
		if failure.Status != http.StatusUnauthorized || rejected != "" {
			explainPlanFailure(failure)
			return reply, failure
		}
	}
}

// withoutToken turns the lack of a token into a failure after which a fallback is asked.
func (m planModel) withoutToken(err error) *llm.Error {
	if notice, needsOwner := errors.AsType[turn.Notice](err); needsOwner {
		failure := m.Fail(llm.Auth, err.Error())
		failure.Advice = string(notice)
		return failure
	}
	failure := m.Fail(llm.Unavailable, err.Error())
	failure.Advice = "The sign-in to ChatGPT could not be refreshed. Try again in a while, and if it lasts, run `" + chatgpt.LoginCommand + "`."
	return failure
}

// explainPlanFailure corrects what the status suggests, and the advice about keys.
func explainPlanFailure(failure *llm.Error) {
	switch {
	case failure.Code == "subscription_sharing_usage_limit_exceeded":
		// This comes as a 429, but lasts for hours.
		failure.Kind, failure.RetryAfter = llm.Billing, 0
		failure.Advice = "The ChatGPT plan has reached its usage limit, or the one set for Chela. See " + chatgpt.UsageURL
	case failure.Code == "subscription_sharing_user_not_eligible":
		failure.Kind = llm.Auth
		failure.Advice = "This ChatGPT account may not use its plan in other apps, which takes Plus or Pro. See " + chatgpt.UsageURL
	case failure.Status == http.StatusForbidden:
		failure.Advice = "OpenAI does not allow this request on the ChatGPT plan. `chela models status` has its reason. See " + chatgpt.UsageURL
	case failure.Kind == llm.Auth:
		failure.Advice = "OpenAI refused the sign-in to ChatGPT. Run `" + chatgpt.LoginCommand + "`."
	case failure.Kind == llm.NotFound:
		failure.Advice = fmt.Sprintf("The ChatGPT plan has no model %q. `%s` lists those that it has.", failure.Model.Model, chatgpt.LoginCommand)
	}
}
