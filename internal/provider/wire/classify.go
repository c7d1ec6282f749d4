package wire

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/textfile"
)

// problem is the union of the error objects that services send.
type problem struct {
	Message string    `json:"message"`
	Type    string    `json:"type"`
	Code    codec.Raw `json:"code"` // a word or an HTTP status
	Error   codec.Raw `json:"error"`
}

func parseProblem(body []byte) (p problem) {
	if codec.Unmarshal(body, &p) != nil {
		if codec.Unmarshal(body, &p.Message) != nil {
			p.Message = string(body)
		}
		return p
	}
	if len(p.Error) > 0 && p.Error.Kind() != 'n' {
		return parseProblem(p.Error)
	}
	p.Message = cmp.Or(p.Message, string(body))
	return p
}

var kindByCode = map[string]llm.Kind{
	"insufficient_quota":        llm.Billing,
	"billing_error":             llm.Billing,
	"context_length_exceeded":   llm.Overflow,
	"exceed_context_size_error": llm.Overflow,
	"request_too_large":         llm.Overflow,
	"rate_limit_exceeded":       llm.RateLimit,
	"rate_limit_error":          llm.RateLimit,
	"overloaded_error":          llm.Unavailable,
	"invalid_api_key":           llm.Auth,
	"authentication_error":      llm.Auth,
	"model_not_found":           llm.NotFound,
}

// Some causes have no code of their own. Wording decides only between the
// meanings that one status can have.
var (
	saysOverflow = regexp.MustCompile(`(?i)prompt is too long|maximum context length|context (window|size|limit)|input is too long|maximum number of tokens allowed|maximum prompt length`)
	saysNoCredit = regexp.MustCompile(`(?i)credit balance is too low`)
	saysWindow   = regexp.MustCompile(`(?i)(hour|dai|week|month)ly.*limit|usage (limit|window)|per minute|resets? (at|in)`)
)

// Classify turns a failure's answer into an error. For an error inside a stream,
// status is zero and header nil.
func (e *Endpoint) Classify(status int, header http.Header, body []byte) *llm.Error {
	p := parseProblem(body)
	code := strings.Trim(string(p.Code), `"`)
	if inner, err := strconv.Atoi(code); err == nil && status == 0 {
		status = inner
	}
	err := e.Fail(cmp.Or(kindByCode[code], kindByCode[p.Type], kindByStatus(status, p.Message)), textfile.Excerpt(p.Message, 500))
	err.Status, err.RetryAfter = status, retryAfter(header)
	return err
}

func kindByStatus(status int, message string) llm.Kind {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return llm.Auth
	case status == http.StatusTooManyRequests:
		return llm.RateLimit
	case status == http.StatusPaymentRequired && saysWindow.MatchString(message):
		return llm.RateLimit
	case status == http.StatusPaymentRequired:
		return llm.Billing
	case status == http.StatusNotFound:
		return llm.NotFound
	case status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout:
		return llm.Timeout
	case status < 400 || status >= 500:
		return llm.Unavailable
	case saysNoCredit.MatchString(message):
		return llm.Billing
	case status == http.StatusRequestEntityTooLarge || saysOverflow.MatchString(message):
		return llm.Overflow
	default:
		return llm.BadRequest
	}
}

func retryAfter(header http.Header) time.Duration {
	if d, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return max(d, 0)
	}
	if d, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
		return max(d, 0)
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
