package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/chela-agent/chela/internal/base/codec"
)

const (
	refreshTimeout = 30 * time.Second
	// expiryMargin keeps a token from running out on its way.
	expiryMargin = 10 * time.Second
)

var errLogin = errors.New("a login is needed")

// A login is the outcome of OAuth, with all that refreshing it takes.
type login struct {
	// URL is the server that it is for, and the only one that gets it.
	URL          string           `json:"url"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitzero"`
	TokenURL     string           `json:"tokenUrl"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	Access       string           `json:"accessToken"`
	Refresh      string           `json:"refreshToken,omitzero"`
	Expiry       time.Time        `json:"expiry,omitzero"`
	// Resource is what the tokens were asked for (RFC 8707). It need not be the URL.
	Resource string `json:"resource,omitzero"`
}

// refresh trades the refresh token for new tokens to a resource, which may be empty. Of
// the library's flows, only that of client credentials can send another parameter.
func (l *login) refresh(ctx context.Context, resource string) (*oauth2.Token, error) {
	params := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.Refresh}}
	if resource != "" {
		params.Set("resource", resource)
	}
	client := clientcredentials.Config{ClientID: l.ClientID, ClientSecret: l.ClientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle, EndpointParams: params}
	token, err := client.Token(ctx)
	// Some servers take a resource at the login, but refuse one here.
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode == "invalid_target" && resource != "" {
		return l.refresh(ctx, "")
	}
	return token, err
}

func (l *login) take(t *oauth2.Token) {
	l.Access, l.Refresh, l.Expiry = t.AccessToken, cmp.Or(t.RefreshToken, l.Refresh), t.Expiry
}

// A loginFile is read for each request, since another process logs in and out.
type loginFile struct {
	host      Host
	name, url string
	// mu keeps a refresh token, which may work only once, from being sent twice.
	mu sync.Mutex
}

// token returns an access token other than the refused one, or "" if there is no login.
func (f *loginFile) token(ctx context.Context, refused string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var l login
	file := f.host.file(f.name, "login")
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	} else if err != nil || codec.Unmarshal(data, &l) != nil || l.URL != f.url {
		return "", nil
	}
	f.host.Secrets.Add(l.Access, l.Refresh, l.ClientSecret)
	if l.Access != refused && (l.Expiry.IsZero() || time.Until(l.Expiry) > expiryMargin) {
		return l.Access, nil
	}
	if l.Refresh == "" {
		return "", errLogin
	}
	// A refresh that is cut short could spend the old token and lose the new one.
	ctx, cancel := context.WithTimeout(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, f.host.HTTP), refreshTimeout)
	defer cancel()
	fresh, err := l.refresh(ctx, l.Resource)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && (refusal.Response.StatusCode == http.StatusBadRequest || refusal.Response.StatusCode == http.StatusUnauthorized) {
		return "", errLogin
	} else if err != nil {
		return "", fmt.Errorf("refresh the login: %w", err)
	}
	l.take(fresh)
	f.host.Secrets.Add(l.Access, l.Refresh)
	return l.Access, save(file, l)
}

// Logout forgets a server's login, and the tools that it had.
func (h Host) Logout(server string) error {
	for _, kind := range []string{"login", "tools"} {
		if err := os.Remove(h.file(server, kind)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
