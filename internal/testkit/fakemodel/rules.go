package fakemodel

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

var mistralID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

const maxImageBytes = 5 << 20

// checkConversation applies the rules that at least one real service enforces.
func checkConversation(r *Request) error {
	for _, spec := range r.Tools {
		if !identifier.MatchString(spec.Name) || !codec.IsObject(string(spec.Schema)) {
			return fmt.Errorf("tool %q: bad name or schema", spec.Name)
		}
		if strings.Contains(r.Model, "gemini") {
			if err := checkPlain(spec.Schema); err != nil {
				return fmt.Errorf("function_declarations, %s: %w", spec.Name, err)
			}
		}
	}
	if len(r.Messages) == 0 || r.Messages[0].Role != llm.User || r.Last().Role == llm.Assistant {
		return errors.New("messages must begin with the user and must not end with the assistant")
	}
	open, seen := map[string]bool{}, map[string]bool{}
	for i, m := range r.Messages {
		switch {
		case strings.TrimSpace(m.Text) == "" && len(m.Calls) == 0:
			return fmt.Errorf("message %d is empty", i)
		case m.Role == llm.Tool && !open[m.CallID]:
			return fmt.Errorf("message %d answers no open call: %q", i, m.CallID)
		case m.Role != llm.Tool && len(open) > 0:
			return fmt.Errorf("message %d follows calls that have no result", i)
		case m.Role == llm.User && i > 0 && r.Messages[i-1].Role == llm.Tool:
			return fmt.Errorf("message %d: unexpected role user after role tool", i)
		}
		delete(open, m.CallID)
		for _, image := range m.Images {
			if base64.StdEncoding.EncodedLen(len(image.Data)) > maxImageBytes {
				return fmt.Errorf("message %d: image exceeds 5 MB maximum", i)
			}
			if http.DetectContentType(image.Data) != image.MIME {
				return fmt.Errorf("message %d: image does not match the provided media type", i)
			}
		}
		for _, call := range m.Calls {
			if seen[call.ID] || !identifier.MatchString(call.ID) || !identifier.MatchString(call.Name) || !codec.IsObject(call.Args) {
				return fmt.Errorf("message %d has a malformed or repeated call: %+v", i, call)
			}
			if strings.Contains(r.Model, "mistral") && !mistralID.MatchString(call.ID) {
				return fmt.Errorf("tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9", call.ID)
			}
			open[call.ID], seen[call.ID] = true, true
		}
	}
	if len(open) > 0 {
		return errors.New("the last calls have no result")
	}
	return nil
}

// checkPlain holds a schema to the part of the language that Gemini takes.
func checkPlain(schema codec.Raw) error { return checkPlainNode(schema, false) }

func checkPlainNode(schema codec.Raw, nested bool) error {
	var s struct {
		Type        string               `json:"type"`
		Description string               `json:"description"`
		Enum        []string             `json:"enum"`
		Properties  map[string]codec.Raw `json:"properties"`
		Required    []string             `json:"required"`
		Items       codec.Raw            `json:"items"`
	}
	if err := strict(schema, &s); err != nil {
		return err
	}
	if s.Type == "" || s.Type == "array" && s.Items == nil {
		return errors.New("type or items: missing field")
	}
	if nested && s.Type == "object" && len(s.Properties) == 0 {
		return errors.New("properties: should be non-empty for OBJECT type")
	}
	if slices.ContainsFunc(s.Required, func(name string) bool { return s.Properties[name] == nil }) {
		return errors.New("required: property is not defined")
	}
	for _, inner := range append(slices.Collect(maps.Values(s.Properties)), s.Items) {
		if inner != nil {
			if err := checkPlainNode(inner, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// Seal returns the signature that the request's model puts on a thought's text, or on
// a call's name. No other model or protocol accepts it.
func (r Request) Seal(text string) string {
	sum := sha256.Sum256([]byte(r.API + "\x00" + r.Model + "\x00" + text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// checkSeals refuses a thought that is unsigned, altered or another model's.
func checkSeals(r *Request) error {
	for i, m := range r.Messages {
		for _, thought := range m.Thoughts {
			if thought.Signature != r.Seal(thought.Text) {
				return fmt.Errorf("messages.%d: Invalid `signature` in `thinking` block", i)
			}
		}
	}
	return nil
}

// checkCallSeals is Gemini's rule: the first call of each message is signed, by this
// model or with the word that Google documents for calls from elsewhere.
func checkCallSeals(r *Request) error {
	for _, m := range r.Messages {
		for i, call := range m.Calls {
			switch {
			case i == 0 && call.Signature == "":
				return errors.New("function call is missing a thought_signature")
			case call.Signature != "" && call.Signature != r.Seal(call.Name) && call.Signature != "skip_thought_signature_validator":
				return errors.New("corrupted thought signature")
			}
		}
	}
	return nil
}
