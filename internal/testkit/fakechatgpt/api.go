package fakechatgpt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
)

// The codes of the errors that [Behavior.APIError] can name.
const (
	UsageLimit       = "subscription_sharing_usage_limit_exceeded"
	NotEligible      = "subscription_sharing_user_not_eligible"
	UsageUnavailable = "subscription_sharing_usage_unavailable"
)

var statusOfCode = map[string]int{
	UsageLimit: http.StatusTooManyRequests, NotEligible: http.StatusForbidden, UsageUnavailable: http.StatusServiceUnavailable,
}

var unsupportedFields = []string{
	"background", "conversation", "max_output_tokens", "max_tool_calls", "metadata", "moderation", "multi_agent", "previous_response_id",
	"prompt", "prompt_cache_retention", "safety_identifier", "temperature", "top_logprobs", "top_p", "truncation", "user",
}

// admitToken answers 401 unless the request has a live access token for the plan. Like
// the real gateway, it quotes no code.
func (s *Server) admitToken(w http.ResponseWriter, r *http.Request) bool {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	admitted := !s.behavior.RejectsTokens && slices.ContainsFunc(s.sessions, func(candidate *session) bool {
		return !candidate.revoked && candidate.scope == allScopes && time.Now().Before(candidate.accessExpiry[token])
	})
	if !admitted {
		writeJSON(w, http.StatusUnauthorized, map[string]string{"detail": "The token " + token + " was not accepted."})
	}
	return admitted
}

func (s *Server) models(w http.ResponseWriter, r *http.Request) {
	if s.admitToken(w, r) {
		fmt.Fprintf(w, `{"models":[{"slug":"internal-review","visibility":"hide"},
		  {"slug":%q,"display_name":"First","visibility":"list","context_window":272000},{"slug":%q,"visibility":"list"}]}`, DefaultModel, OtherModel)
	}
}

func (s *Server) responses(w http.ResponseWriter, r *http.Request) {
	plain, namespace, admitted := s.admitCall(w, r)
	if admitted {
		r.Body = io.NopCloser(bytes.NewReader(plain))
		s.Model.ServeHTTP(&planStream{w, namespace}, r)
	}
}

// admitCall answers a call that does not reach the model. For any other it returns the
// body as the ordinary API would have it, and the namespace of its tools.
func (s *Server) admitCall(w http.ResponseWriter, r *http.Request) (plain []byte, namespace string, admitted bool) {
	body, _ := io.ReadAll(r.Body) // A body that is cut short is refused below.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.ModelCalls++
	if !s.admitToken(w, r) {
		return nil, "", false
	}
	var request object
	err := codec.Unmarshal(body, &request)
	if err == nil {
		namespace, err = flatten(request)
	}
	switch code, model := s.behavior.APIError, request.text("model"); {
	case err != nil:
		s.refuse(w, http.StatusBadRequest, "subscription_sharing_unsupported_capability", err.Error())
	case model != DefaultModel && model != OtherModel:
		fail(w, http.StatusNotFound, "model_not_found", "The model does not exist.")
	case code != "" && s.behavior.InStream:
		fmt.Fprintf(w, "event: response.output_text.delta\ndata: %s\n\n", `{"type":"response.output_text.delta","delta":"Well"}`)
		fmt.Fprintf(w, "event: response.failed\ndata: {\"type\":\"response.failed\",\"response\":{\"error\":%s}}\n\n", mustMarshal(apiError{code, "The request failed."}))
	case code != "":
		fail(w, statusOfCode[code], code, "The request failed.")
	default:
		return mustMarshal(request), namespace, true
	}
	return nil, "", false
}

// An object is JSON whose members are passed on as they are, for the model to check.
type object map[string]codec.Raw

func (o object) text(name string) (value string) {
	_ = codec.Unmarshal(o[name], &value) // What is missing or no string is "".
	return value
}

var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// flatten checks a request against the plan's rules, and takes its namespace out.
func flatten(request object) (namespace string, err error) {
	for _, field := range unsupportedFields {
		if _, sent := request[field]; sent {
			return "", fmt.Errorf("unsupported parameter: %s", field)
		}
	}
	if string(request["store"]) != "false" || string(request["stream"]) != "true" {
		return "", errors.New("store must be false and stream true")
	}
	if tools, sent := request["tools"]; sent {
		var groups []struct {
			Type        string    `json:"type"`
			Name        string    `json:"name"`
			Description string    `json:"description"`
			Tools       codec.Raw `json:"tools"`
		}
		if codec.UnmarshalStrict(tools, &groups) != nil || len(groups) != 1 || groups[0].Type != "namespace" {
			return "", errors.New("function tools must be grouped in a namespace")
		}
		if !identifier.MatchString(groups[0].Name) || groups[0].Description == "" || len(groups[0].Tools) <= len("[]") {
			return "", errors.New("a namespace needs a name, a description and tools")
		}
		namespace, request["tools"] = groups[0].Name, groups[0].Tools
	}
	var input []object
	if codec.Unmarshal(request["input"], &input) != nil {
		return "", errors.New("input must be an array")
	}
	for _, item := range input {
		if item.text("role") == "system" {
			return "", errors.New("system messages are not allowed")
		}
		if item.text("type") == "function_call" && namespace != "" && item.text("namespace") != namespace {
			return "", fmt.Errorf("missing namespace for function_call %q", item.text("name"))
		}
		delete(item, "namespace")
	}
	request["input"] = mustMarshal(input)
	return namespace, nil
}

// A planStream writes a reply as the plan's route does: with no Content-Type, and with
// the namespace on each call.
type planStream struct {
	http.ResponseWriter
	namespace string
}

func (p *planStream) Write(data []byte) (int, error) {
	p.Header()["Content-Type"] = nil
	const call = `"type":"function_call",`
	_, err := io.WriteString(p.ResponseWriter, strings.ReplaceAll(string(data), call, fmt.Sprintf(`%s"namespace":%q,`, call, p.namespace)))
	return len(data), err
}

func (p *planStream) Unwrap() http.ResponseWriter { return p.ResponseWriter }
