package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/chela-agent/chela/internal/base/oauthcallback"
)

// A Login is one run of OAuth's authorization code flow.
type Login struct {
	Name, URL string
	// Without ClientID or ClientMetadataURL, Chela registers itself.
	ClientID, ClientSecret, ClientMetadataURL string
	// Scope replaces the scopes that the server asks for.
	Scope string
	// RedirectURL is on loopback. Empty means a free port.
	RedirectURL string
	// Show gets the address that the user must open.
	Show func(address string)
	// Pasted brings the address on which a browser on another machine ended up.
	Pasted <-chan string
}

// Login has the user authorize Chela, and stores the tokens.
func (h Host) Login(ctx context.Context, l Login) error {
	callback, err := oauthcallback.Listen(ctx, cmp.Or(l.RedirectURL, "http://127.0.0.1:0/callback"))
	if err != nil {
		return fmt.Errorf("%w; free that port, or change oauth.redirectUrl", err)
	}
	defer callback.Close()
	var resource string
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: callback.URL, Client: h.HTTP, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			// The flow tells which resource it has discovered only through this address.
			address, err := url.Parse(args.URL)
			if err != nil {
				return nil, err
			}
			resource = address.Query().Get("resource")
			l.Show(args.URL)
			return l.answer(ctx, callback.Answers())
		},
		NewTokenSource: func(_ context.Context, c *oauth2.Config, t *oauth2.Token) (oauth2.TokenSource, error) {
			kept := login{URL: l.URL, Resource: resource, ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: c.Endpoint.TokenURL, AuthStyle: c.Endpoint.AuthStyle}
			kept.take(t)
			return oauth2.StaticTokenSource(t), save(h.file(l.Name, "login"), kept)
		},
	}
	l.identify(config)
	flow, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	// The server's refusal says where to log in.
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := h.HTTP.Do(req)
	if err != nil {
		return fmt.Errorf("reach %s: %w", l.Name, err)
	}
	defer resp.Body.Close()
	resp.StatusCode = http.StatusUnauthorized // The SDK's flow would ignore a 403.
	if err := flow.Authorize(ctx, req, resp); err != nil {
		return fmt.Errorf("cannot log in to %s: %w; if it wants a registered client, set its oauth.clientId, and if it takes a key, its headers", l.Name, err)
	}
	return nil
}

func (l Login) identify(config *auth.AuthorizationCodeHandlerConfig) {
	config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
		ClientName: "Chela", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none", Scope: l.Scope,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}}
	if l.ClientMetadataURL != "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: l.ClientMetadataURL}
	}
	if l.ClientID != "" {
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: l.ClientID}
		if l.ClientSecret != "" {
			config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: l.ClientSecret}
		}
	}
	if l.Scope != "" {
		config.ScopeFilter = func([]string) []string { return strings.Fields(l.Scope) }
	}
}

func (l Login) answer(ctx context.Context, answers <-chan url.Values) (*auth.AuthorizationResult, error) {
	var answer url.Values
	for !answer.Has("state") {
		select {
		case answer = <-answers:
		case line := <-l.Pasted:
			answer = oauthcallback.Parse(line) // A stray line has no state, and is passed over.
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if answer.Has("error") {
		return nil, fmt.Errorf("it was refused (%s)", cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
}
