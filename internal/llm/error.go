package llm

import (
	"errors"
	"fmt"
	"time"
)

// A Kind is what a failed model call means for the next step.
type Kind string

// The kinds of failure.
const (
	Auth        Kind = "auth"
	Billing     Kind = "billing"
	RateLimit   Kind = "rate_limit"
	Overflow    Kind = "overflow"
	Unavailable Kind = "unavailable"
	Timeout     Kind = "timeout"
	NotFound    Kind = "not_found"
	BadRequest  Kind = "bad_request"
	// Filtered is a reply that the service's content filter withheld.
	Filtered Kind = "filtered"
	// Malformed is a reply that the service itself found unusable, though the request was sound.
	Malformed Kind = "malformed"
)

// An Error is a failed model call. The provider classifies it; the core decides.
type Error struct {
	Kind  Kind
	Model Author
	// Status is the HTTP status, or zero if no answer came.
	Status int
	// Code is the service's own name for the failure, if it gave one.
	Code string
	// Detail is what the service said. Only the owner may read it.
	Detail string
	// RetryAfter is the pause that the service asked for, or zero.
	RetryAfter time.Duration
	// Advice, if set, explains the failure better than its kind does.
	Advice string
	// Midway says that the service had begun to answer, and so may charge for the call.
	Midway bool
	// OfPlan says that the limit which the request broke is the account's, not the model's.
	OfPlan bool
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("%s: %s: %s", e.Model.Ref(), e.Kind, e.Detail)
	}
	return fmt.Sprintf("%s: %s (HTTP %d): %s", e.Model.Ref(), e.Kind, e.Status, e.Detail)
}

// Transient reports whether the same request may succeed shortly.
func (e *Error) Transient() bool {
	return e.Kind == RateLimit || e.Kind == Unavailable || e.Kind == Timeout
}

// Explain gives the cause and the fix in words fit for a chat.
func (e *Error) Explain() string {
	if e.Advice != "" {
		return e.Advice
	}
	provider, ref := e.Model.Provider, e.Model.Ref()
	switch e.Kind {
	case Auth:
		return fmt.Sprintf("The provider %s refused the API key. Check models.providers.%[1]s.apiKey or the key in the environment.", provider)
	case Billing:
		return fmt.Sprintf("The %s account is out of credit or quota. Top it up, or choose another model.", provider)
	case RateLimit:
		if e.RetryAfter > 0 {
			return fmt.Sprintf("The provider %s is rate limiting requests. Try again in %s.", provider, e.RetryAfter.Round(time.Second))
		}
		return fmt.Sprintf("The provider %s is rate limiting requests. Try again in a while.", provider)
	case Overflow:
		return fmt.Sprintf("This conversation no longer fits the context window of %s. Send /new to start afresh.", ref)
	case Timeout:
		return fmt.Sprintf("The model %s took too long to answer. Try again.", ref)
	case NotFound:
		return fmt.Sprintf("The provider %s does not know the model %q, or this account may not use it. Check its name and the provider's baseUrl.", provider, e.Model.Model)
	case BadRequest:
		return fmt.Sprintf("The model %s rejected the request. The gateway's log has its reason.", ref)
	case Malformed:
		return fmt.Sprintf("The model %s could not write its reply in the required form. Check that the prompt and the schema ask for the same things, or choose another model.", ref)
	case Filtered:
		return fmt.Sprintf("The content filter of %s withheld the reply. Put it another way, or choose another model.", provider)
	default:
		return fmt.Sprintf("The provider %s is down or cannot be reached. Try again in a while.", provider)
	}
}

// Causes returns the failed calls behind err: one for each model that was tried.
func Causes(err error) []*Error {
	if several, ok := errors.AsType[interface {
		error
		Causes() []*Error
	}](err); ok {
		return several.Causes()
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return []*Error{e}
	}
	return nil
}

// KindOf returns the kind of the [*Error] in err's chain, or "".
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}
