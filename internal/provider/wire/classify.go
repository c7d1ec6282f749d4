package wire

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/llm"
)

// problem is the union of the error objects that services send.
type problem struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	// Code is a word or an HTTP status.
	Code    codec.Raw `json:"code"`
	Error   codec.Raw `json:"error"`
	Details codec.Raw `json:"details"`
}

// retryDelay is the pause that Google states in an error's details.
func (p problem) retryDelay() (delay time.Duration) {
	var details []struct {
		RetryDelay string `json:"retryDelay"`
	}
	_ = codec.Unmarshal(p.Details, &details) // Other services put other things here.
	for _, detail := range details {
		if d, err := time.ParseDuration(detail.RetryDelay); err == nil {
			delay = d
		}
	}
	return delay
}

func parseProblem(body []byte) (p problem) {
	if list := []codec.Raw(nil); codec.Unmarshal(body, &list) == nil && len(list) == 1 {
		return parseProblem(list[0])
	}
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
	"content_filter":            llm.Filtered,

	"bio_policy":                    llm.Filtered,
	"misalignment_policy_violation": llm.Filtered,
}

// blamesRequest matches the codes and types that would come with a 400, had the
// stream not begun with a 200 already.
var blamesRequest = lazy.Regexp(`^invalid_|(^|_)image(_|$)|^data_residency_mismatch$`)

// Some causes have no code of their own. Wording decides only between the
// meanings that one status can have.
var (
	saysOverflow = lazy.Regexp(`(?i)prompt is too long|maximum context length|context (window|size|limit|length)|input is too long|maximum number of tokens allowed|maximum prompt length`)
	saysNoCredit = lazy.Regexp(`(?i)credit balance is too low|reached your specified .*usage limits`)
	saysBadKey   = lazy.Regexp(`(?i)API key not valid|API key expired|incorrect API key`)
	saysNoModel  = lazy.Regexp(`(?i)model identifier is invalid|not a valid model|invalid model|model not exist`)
	// llama.cpp answers 500 to what it was not started for.
	saysUnable = lazy.Regexp(`(?i)input is not supported|requires --jinja`)
	saysWindow = lazy.Regexp(`(?i)(hour|dai|week|month)ly.*limit|usage (limit|window)|per minute|resets? (at|in)`)
)

// Classify turns a failure's answer into an error. For an error inside a stream,
// status is zero and header nil.
func (e *Endpoint) Classify(status int, header http.Header, body []byte) *llm.Error {
	p := parseProblem(body)
	code := strings.Trim(string(p.Code), `"`)
	if inner, err := strconv.Atoi(code); err == nil && status == 0 {
		status = inner
	}
	implied := status
	if status == 0 && (blamesRequest().MatchString(code) || blamesRequest().MatchString(p.Type)) {
		implied = http.StatusBadRequest
	}
	err := e.Fail(cmp.Or(kindByCode[code], kindByCode[p.Type], kindByStatus(implied, p.Message)), p.Message)
	err.Code = code
	err.Status, err.RetryAfter = status, cmp.Or(retryAfter(header), p.retryDelay())
	return err
}

func kindByStatus(status int, message string) llm.Kind {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return llm.Auth
	case status == http.StatusTooManyRequests:
		return llm.RateLimit
	case status == http.StatusPaymentRequired && saysWindow().MatchString(message):
		return llm.RateLimit
	case status == http.StatusPaymentRequired:
		return llm.Billing
	case status == http.StatusNotFound || status/100 == 3:
		return llm.NotFound
	case status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout:
		return llm.Timeout
	case status == 0 && saysOverflow().MatchString(message):
		return llm.Overflow
	case saysUnable().MatchString(message):
		return llm.BadRequest
	case status < 400 || status >= 500 || status == http.StatusFailedDependency:
		return llm.Unavailable
	case saysBadKey().MatchString(message):
		return llm.Auth
	case saysNoModel().MatchString(message):
		return llm.NotFound
	case saysNoCredit().MatchString(message):
		return llm.Billing
	case status == http.StatusRequestEntityTooLarge || saysOverflow().MatchString(message):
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
