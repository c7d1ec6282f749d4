package e2e

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/secret"
)

// An authority is an MCP server with its authorization server. It insists on PKCE, the
// resource and the registered redirect, and takes each code and refresh token once.
type authority struct {
	url string

	mu                                         sync.Mutex
	redirect, challenge, code, access, refresh string
	lifetime, refreshes                        int
}

func (a *authority) change(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

func newAuthority(t *testing.T) *authority {
	a, mux := &authority{lifetime: 3600}, http.NewServeMux()
	route := func(pattern string, answer func(r *http.Request) (status int, body string)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a.change(func() {
				status, body := answer(r)
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(status)
				fmt.Fprint(w, strings.ReplaceAll(body, "$URL", a.url))
			})
		})
	}
	route("GET /resource", func(*http.Request) (int, string) {
		return 200, `{"resource":"$URL/mcp","authorization_servers":["$URL"]}`
	})
	route("GET /.well-known/oauth-authorization-server", func(*http.Request) (int, string) {
		return 200, `{"issuer":"$URL","authorization_endpoint":"$URL/a","token_endpoint":"$URL/t","registration_endpoint":"$URL/r",
		  "response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`
	})
	route("POST /r", func(r *http.Request) (int, string) {
		var client struct {
			Redirects []string `json:"redirect_uris"`
		}
		if body, _ := io.ReadAll(r.Body); codec.Unmarshal(body, &client) != nil || len(client.Redirects) != 1 {
			return 400, `{"error":"invalid_client_metadata"}`
		}
		a.redirect = client.Redirects[0]
		return 201, `{"client_id":"c1","token_endpoint_auth_method":"none"}`
	})
	// This route answers with the address to which it would send a browser.
	route("GET /a", func(r *http.Request) (int, string) {
		q := r.URL.Query()
		if q.Get("client_id") != "c1" || q.Get("redirect_uri") != a.redirect || q.Get("resource") != a.url+"/mcp" || q.Get("code_challenge_method") != "S256" {
			return 400, "invalid_request"
		}
		a.challenge, a.code = q.Get("code_challenge"), rand.Text()
		return 200, a.redirect + "?" + url.Values{"code": {a.code}, "state": {q.Get("state")}}.Encode()
	})
	route("POST /t", func(r *http.Request) (int, string) {
		switch grant := r.PostFormValue("grant_type"); {
		case r.PostFormValue("client_id") != "c1":
			return 401, `{"error":"invalid_client"}`
		case r.PostFormValue("resource") != a.url+"/mcp":
			return 400, `{"error":"invalid_target"}`
		case grant == "authorization_code" && r.PostFormValue("code") == a.code && oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) == a.challenge:
		case grant == "refresh_token" && r.PostFormValue("refresh_token") == a.refresh:
			a.refreshes++
		default:
			return 400, `{"error":"invalid_grant"}`
		}
		a.code, a.access, a.refresh = rand.Text(), rand.Text(), rand.Text()
		lifetime := a.lifetime
		a.lifetime = 3600
		return 200, fmt.Sprintf(`{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"expires_in":%d}`, a.access, a.refresh, lifetime)
	})
	server := sdk.NewServer(&sdk.Implementation{Name: "guarded"}, nil)
	server.AddTool(&sdk.Tool{Name: "whoami", InputSchema: codec.Raw(`{"type":"object"}`)}, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: req.Extra.Header.Get("Authorization")}}}, nil
	})
	guarded := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		var valid bool
		a.change(func() { valid = a.access != "" && r.Header.Get("Authorization") == "Bearer "+a.access })
		if valid {
			guarded.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="http://%s/resource"`, r.Host))
		w.WriteHeader(http.StatusUnauthorized)
	})
	a.change(func() { a.url = serve(t, mux) })
	return a
}

// logIn plays the user, whose browser is on this machine or, if they paste, on another.
func (in *install) logIn(paste bool) {
	t := in.t
	open := func(address string) string {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		require.NoError(t, err)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		require.Equal(t, http.StatusOK, resp.StatusCode, string(body))
		return string(body)
	}
	var out, said strings.Builder
	cmd := in.command("mcp", "login", "acme")
	cmd.Stdout = &out
	keyboard, _ := cmd.StdinPipe()
	screen, _ := cmd.StderrPipe()
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		said.WriteString(lines.Text())
		if !strings.HasPrefix(lines.Text(), "http") {
			continue
		} else if back := open(lines.Text()); paste {
			fmt.Fprintln(keyboard, back)
		} else {
			open(back)
		}
	}
	require.NoError(t, cmd.Wait(), said.String())
	require.Regexp(t, `acme +ready`, out.String())
}

func TestAnMCPLoginIsStoredRefreshedAndRedacted(t *testing.T) {
	in, a := newInstall(t, ""), newAuthority(t)
	gateway := in.gateway()
	require.Contains(t, in.run("mcp", "add", "acme", a.url+"/mcp"), "run `chela mcp login acme`")
	whoami := func() string { return in.modelCalls("mcp__acme__whoami", `{}`).Last().Text }

	a.change(func() { a.lifetime = 1 })
	in.logIn(false)
	require.Equal(t, "Bearer "+secret.Mask, whoami())
	a.change(func() { require.Equal(t, 1, a.refreshes, "as the first token ran out") })
	info, err := os.Stat(filepath.Join(in.home, "mcp/acme.login.json"))
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())

	gateway.kill()
	in.gateway()
	a.change(func() { a.access = "" })
	require.Equal(t, "Bearer "+secret.Mask, whoami())
	a.change(func() { require.Equal(t, 2, a.refreshes, "as the second was refused") })

	a.change(func() { a.access, a.refresh = "", "revoked" })
	require.Contains(t, whoami(), "chela mcp login acme")
	in.logIn(true)
	require.Equal(t, "Bearer "+secret.Mask, whoami())
	require.Regexp(t, `acme +needs-login`, in.run("mcp", "logout", "acme"))
}
