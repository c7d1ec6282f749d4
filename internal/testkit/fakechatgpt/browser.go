package fakechatgpt

import (
	"io"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/provider/chatgpt"
)

// Authorize opens the address of a sign-in, and returns the address that the browser is
// then sent to. It does not go there.
func Authorize(t *testing.T, client *http.Client, address string) *url.URL {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	require.NoError(t, err)
	browser := *client
	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := browser.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	page, _ := io.ReadAll(resp.Body)
	redirect, err := resp.Location()
	require.NoError(t, err, string(page))
	return redirect
}

// SignIn takes an account through a whole sign-in.
func SignIn(t *testing.T, account *chatgpt.Account, newAccount bool) error {
	t.Helper()
	attempt, err := account.Begin(t.Context(), "http://127.0.0.1:1455/auth/callback", newAccount)
	require.NoError(t, err)
	_, err = attempt.Finish(t.Context(), Authorize(t, account.HTTP, attempt.URL).Query())
	return err
}
