package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider"
)

// vendorTitles are the names by which people know the built-in providers.
var vendorTitles = map[string]string{
	"anthropic": "Anthropic", "openai": "OpenAI", "google": "Google", "openrouter": "OpenRouter", "xai": "xAI", "mistral": "Mistral",
	"deepseek": "DeepSeek", "qwen": "Qwen", "groq": "Groq", "together": "Together", "amazon-bedrock": "Amazon Bedrock",
}

func vendorTitle(v provider.Vendor) string { return cmp.Or(vendorTitles[v.Name], v.Name) }

// pasteKey asks for a key, tries it, and only then keeps it.
func (s *Setup) pasteKey(ctx context.Context) (finding, error) {
	pasted, err := s.ask(ctx, "Paste the key (hidden; Enter alone goes back): ", true)
	if err != nil {
		return finding{}, err
	} else if pasted == "" {
		return finding{}, errDeclined
	}
	key, err := parseKey(pasted)
	if err != nil {
		return finding{}, err
	}
	vendor, err := s.keyVendor(ctx, key)
	if err != nil {
		return finding{}, err
	}
	f := vendorFinding(vendor)
	trial := *s.Config
	trial.Vars = maps.Clone(s.Config.Vars)
	trial.Vars[vendor.KeyVar] = key.value
	s.say("Trying the key with %s...", vendorTitle(vendor))
	if err := s.Try(ctx, &trial, f.ref()); err != nil {
		return finding{}, s.explainKeyFailure(vendor, err)
	}
	if err := config.SetVar(s.Config.Home, vendor.KeyVar, key.value); err != nil {
		return finding{}, fmt.Errorf("the key works, but could not be saved: %w", err)
	}
	s.Config.Vars[vendor.KeyVar] = key.value
	s.Config.Secrets = append(s.Config.Secrets, key.value)
	s.say("The key works. Saved it as %s in %s.", vendor.KeyVar, s.file(config.EnvName))
	return f, nil
}

// keyVendor asks whose key it is, unless the key tells. It never finds out by trying,
// which would hand the key to vendors that it does not belong to.
func (s *Setup) keyVendor(ctx context.Context, key pastedKey) (provider.Vendor, error) {
	vendors := provider.Vendors()
	if i := slices.IndexFunc(vendors, func(v provider.Vendor) bool { return v.Name == key.vendor }); i >= 0 {
		return vendors[i], nil
	}
	var options []option
	for _, v := range vendors {
		options = append(options, option{v.Name, vendorTitle(v)})
	}
	options = append(options, option{"none", "None of these"})
	i, err := s.choose(ctx, "The key does not tell whose it is. Who gave it to you?", "it is sent only there", options)
	if err != nil {
		return provider.Vendor{}, err
	}
	if i == len(vendors) {
		return provider.Vendor{}, fmt.Errorf("another service needs its address too; set baseUrl and apiKey under models.providers.NAME in %s, and run `chela --model NAME/MODEL`", s.file(config.FileName))
	}
	return vendors[i], nil
}

// explainKeyFailure names the cause and the fix. The service's own words follow, in
// which the key has been masked.
func (s *Setup) explainKeyFailure(vendor provider.Vendor, err error) error {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		return err
	}
	var advice string
	switch {
	case failure.Kind == llm.Auth && failure.Status != http.StatusForbidden:
		advice = "%s refused the key. Check that it is whole and has not been revoked."
	case failure.Kind == llm.Billing:
		advice = "%s knows the key, but its account has no credit. Add some there, and paste the key again."
	case failure.Kind == llm.RateLimit:
		advice = "%s is limiting the requests of this key. Wait a minute or check its quota, and paste it again."
	case failure.Transient() && failure.Status == 0:
		advice = "%s could not be reached, so the key was not checked. Check the network, and HTTPS_PROXY if you need a proxy."
	case failure.Transient():
		advice = "%s is having an outage, so the key was not checked. Try again in a while."
	default:
		return fmt.Errorf("%s does not serve %s to this key. For another model, set %s in %s and run `chela --model %s/MODEL`.\nCause: %s",
			vendorTitle(vendor), vendor.DefaultModel, vendor.KeyVar, s.file(config.EnvName), vendor.Name, failure.Detail)
	}
	return fmt.Errorf(advice+"\nCause: %s", vendorTitle(vendor), failure.Detail)
}
