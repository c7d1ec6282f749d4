package chatgpt

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

const (
	authorizePath = "/api/accounts/authorize"
	tokenPath     = "/api/accounts/oauth/token"
	revokePath    = "/api/accounts/oauth/revoke"
	keysPath      = "/.well-known/jwks.json"

	// resource names the API that the tokens are for. It is an identifier, not an address.
	resource = "https://api.openai.com/v1"

	requestTimeout = 30 * time.Second
	// maxAnswerBytes leaves room for the list of models, which holds their instructions.
	maxAnswerBytes = 16 << 20
)

// A refusal is an answer whose status is not 200.
type refusal struct {
	status        int
	code, message string
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, strings.TrimSpace(r.code+" "+r.message)))
}

// parseRefusal reads the three shapes that the servers use: OAuth's, the API's, and
// that of the gateway in front of the API.
func (a *Account) parseRefusal(status int, body []byte) *refusal {
	var answer struct {
		Error       codec.Raw `json:"error"`
		Description string    `json:"error_description"`
		Detail      string    `json:"detail"`
	}
	var inner struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	_ = codec.Unmarshal(body, &answer) // The status alone will do for a proxy's page.
	if codec.Unmarshal(answer.Error, &inner.Code) != nil {
		_ = codec.Unmarshal(answer.Error, &inner)
	}
	message := a.Secrets.Redact(cmp.Or(answer.Description, inner.Message, answer.Detail))
	return &refusal{status, inner.Code, textfile.Excerpt(message, 300)}
}

// postForm posts to the authorization server. It decodes the answer unless that is nil.
func (a *Account) postForm(ctx context.Context, path string, form url.Values, answer any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.AuthURL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return a.send(req, answer)
}

// get decodes the JSON at an address. The access token may be empty.
func (a *Account) get(ctx context.Context, address, accessToken string, answer any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	if accessToken != "" {
		req.Header.Set("Authorization", "Bearer "+accessToken)
	}
	return a.send(req, answer)
}

func (a *Account) send(req *http.Request, answer any) error {
	client := *a.HTTP
	client.Timeout = requestTimeout
	// A redirect could carry a token to another host.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	req.Header.Set("Accept", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	switch {
	case resp.StatusCode != http.StatusOK:
		return a.parseRefusal(resp.StatusCode, body)
	case err != nil || answer == nil:
		return err
	case codec.Unmarshal(body, answer) != nil:
		// The parser's message could quote a token.
		return fmt.Errorf("%s did not answer with the JSON that was expected", req.URL.Host)
	}
	return nil
}
