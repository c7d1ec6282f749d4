package secret

import (
	"errors"
)

// RedactError returns an error whose text has every secret masked. It still unwraps to
// err, so that [errors.Is] and [errors.As] keep working.
func (r *Redactor) RedactError(err error) error {
	if err == nil {
		return nil
	}
	masked := maskedError{text: r.Redact(err.Error()), cause: err}
	if inner, ok := errors.AsType[explainer](err); ok {
		return maskedExplainer{masked, r.Redact(inner.Explain())}
	}
	return masked
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }

func (e maskedError) Unwrap() error { return e.cause }

// An explainer is an error with a second text, which is shown to people.
type explainer interface {
	error
	Explain() string
}

// A maskedExplainer is found before the explainer that it wraps, whose text is not masked.
type maskedExplainer struct {
	maskedError
	explanation string
}

func (e maskedExplainer) Explain() string { return e.explanation }
