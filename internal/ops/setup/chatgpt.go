package setup

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/oauthcallback"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
)

const signInTimeout = 10 * time.Minute

func (s *Setup) continueWithChatGPT(ctx context.Context) (finding, error) {
	models, err := s.signIn(ctx, false)
	if err != nil {
		return finding{}, err
	}
	model := strings.TrimPrefix(models[0], chatgpt.Provider+"/")
	return finding{provider: chatgpt.Provider, model: model, source: "on your ChatGPT plan"}, s.tryPlan(ctx, models[0])
}

// SignInToChatGPT signs in, and makes the plan's first model the default if there is
// none. It returns the models that the plan offers.
func (s *Setup) SignInToChatGPT(ctx context.Context, newAccount bool) ([]string, error) {
	models, err := s.signIn(ctx, newAccount)
	if errors.Is(err, ErrInterrupted) || errors.Is(err, errEndOfInput) || errors.Is(err, errDeclined) {
		return nil, errors.New("the sign-in was cancelled")
	} else if err != nil {
		return nil, err
	}
	inUse := s.Config.Agents.Defaults.Models.Resolve(s.Model())
	tried := models[0]
	if slices.Contains(models, inUse) {
		tried = inUse
	}
	if err := s.tryPlan(ctx, tried); err != nil {
		return nil, err
	}
	if inUse == "" {
		return models, s.SaveModel(tried)
	}
	if inUse != tried {
		s.say("The default model is still %s. To change it, run `chela onboard --model %s`.", inUse, tried)
	}
	return models, nil
}

// signIn leads the person through the browser, and returns the plan's models.
func (s *Setup) signIn(ctx context.Context, newAccount bool) ([]string, error) {
	if s.Config.Models.Providers[chatgpt.Provider].BaseURL != "" {
		return nil, errors.New("models.providers.chatgpt has a baseUrl, so that name is a provider of your own; rename it to use a ChatGPT plan")
	}
	callback, err := oauthcallback.Listen(ctx, chatgpt.RedirectURL)
	if err != nil {
		return nil, fmt.Errorf("listen for the browser: %w", err)
	}
	defer callback.Close()
	attempt, err := s.ChatGPT.Begin(ctx, callback.URL, newAccount)
	if err != nil {
		return nil, err
	}
	s.say("Continue with ChatGPT at this address:\n\n%s\n", attempt.URL)
	if attempt.Returning() {
		s.say("It is for the account that you used before. For another, run `%s --new-account`.", chatgpt.LoginCommand)
	}
	s.say("If the browser is on another machine, it ends on a page that does not load. Paste that page's address here.")
	s.OpenBrowser(attempt.URL)
	answer, err := s.awaitRedirect(ctx, attempt, callback)
	if err != nil {
		return nil, err
	}
	email, err := attempt.Finish(ctx, answer)
	if err != nil {
		return nil, err
	}
	if email == "" {
		s.say("Signed in to ChatGPT.")
	} else {
		s.say("Signed in to ChatGPT as %s.", email)
	}
	s.say("Requests to its models count against your plan. See and limit that at %s", chatgpt.UsageURL)
	if s.Config.Checkpointer.OnPostgres() {
		s.say("The sign-in belongs to this node. Run `%s` on each of the others too.", chatgpt.LoginCommand)
	}
	return s.ChatGPT.Models(ctx)
}

// awaitRedirect returns the answer to a sign-in, from the browser or from a paste,
// whichever comes first. Anything else that arrives does not end the wait.
func (s *Setup) awaitRedirect(ctx context.Context, attempt *chatgpt.SignIn, callback *oauthcallback.Listener) (url.Values, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, signInTimeout, errors.New("nobody signed in within ten minutes"))
	defer cancel()
	redirected := make(chan url.Values, 1)
	go func() {
		defer close(redirected)
		for ctx.Err() == nil {
			select {
			case answer := <-callback.Answers():
				if attempt.Expects(answer) {
					redirected <- answer
					cancel() // This also ends the question below.
				}
			case <-ctx.Done():
			}
		}
	}()
	for {
		line, err := s.ask(ctx, `Waiting for the browser, or the address ("cancel" gives up): `, false)
		pasted := oauthcallback.Parse(line)
		switch {
		case ctx.Err() != nil, errors.Is(err, errEndOfInput) && !s.Terminal:
			// With no input there is only the browser to wait for.
			if answer, ok := <-redirected; ok {
				return answer, nil
			}
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, err
		case attempt.Expects(pasted):
			return pasted, nil
		case strings.EqualFold(line, "cancel"):
			return nil, errDeclined
		case pasted.Has("code") || strings.HasPrefix(line, callback.URL):
			s.say("That address is cut short, or from an earlier attempt. Open the address above, and copy all of the one that it ends on.")
		case line != "":
			s.say("That is not the address that the browser ended on, which starts with %s", callback.URL)
		}
	}
}

// tryPlan asks a model once, since only that shows whether the plan may be used.
func (s *Setup) tryPlan(ctx context.Context, ref string) error {
	s.say("Trying %s...", ref)
	err := s.Try(ctx, s.Config, ref)
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return fmt.Errorf("you are signed in, but %s did not answer. %s\nCause: %s", ref, failure.Explain(), failure.Detail)
	}
	return err
}
