// Package secret keeps secrets out of text: those that it was told, and keys that it recognises.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chela-agent/chela/internal/base/secret/detect"
)

// Mask stands where a secret stood.
const Mask = "[redacted secret]"

// minLength spares placeholders such as "none", which local servers take as keys.
const minLength = 8

// maxRotating is how many values of one rotating credential are masked.
const maxRotating = 16

// A Redactor masks the secrets that it was told, and the keys that it recognises. Its zero
// value is ready, and it is safe for concurrent use.
type Redactor struct {
	mu sync.Mutex
	// permanent holds the encodings of the values that stay secret for good.
	permanent []string
	// rotating holds the newest values of each credential that is replaced, oldest first.
	rotating map[string][]string
	// forms are sorted longest first, so that no part of one survives masking.
	forms atomic.Pointer[[]string]

	handles handles
}

// Add makes values secret from now on.
func (r *Redactor) Add(values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		if len(value) >= minLength && !slices.Contains(r.permanent, value) {
			r.permanent = append(r.permanent, encodings(value)...)
		}
	}
	r.publish()
}

// AddRotating makes values secret that newer ones of the same credential will void,
// such as hourly tokens. Only the newest are kept, so that redacting does not slow down
// in a process that runs for months.
func (r *Redactor) AddRotating(credential string, values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := r.rotating[credential]
	before := len(kept)
	for _, value := range values {
		if len(value) >= minLength && !slices.Contains(kept, value) {
			kept = append(kept, value)
		}
	}
	if len(kept) == before {
		return
	}
	if r.rotating == nil {
		r.rotating = map[string][]string{}
	}
	r.rotating[credential] = kept[max(0, len(kept)-maxRotating):]
	r.publish()
}

// publish puts the known values in force. The caller holds the lock.
func (r *Redactor) publish() {
	forms := slices.Clone(r.permanent)
	for _, values := range r.rotating {
		for _, value := range values {
			forms = append(forms, encodings(value)...)
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	r.forms.Store(&forms)
}

// encodings returns the forms in which a secret turns up by accident: in a URL, a
// quoted string, an HTTP header or a dump. It is no defence against a program that
// can read the secret, which is why none can.
func encodings(value string) []string {
	quoted := strconv.Quote(value)
	forms := []string{value, url.QueryEscape(value), quoted[1 : len(quoted)-1], hex.EncodeToString([]byte(value))}
	for shift := range 3 {
		// Base64 depends on where in a group of three bytes the secret starts.
		whole := value[shift : shift+(len(value)-shift)/3*3]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole)))
	}
	slices.Sort(forms)
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return len(form) < minLength })
}

func (r *Redactor) known() []string {
	if forms := r.forms.Load(); forms != nil {
		return *forms
	}
	return nil
}

// Redact returns text with every secret masked.
func (r *Redactor) Redact(text string) string { return r.replaceKeys(r.RedactKnown(text), masked) }

// RedactKnown masks only the secrets that the redactor was told.
func (r *Redactor) RedactKnown(text string) string { return replaceAll(text, r.known(), masked) }

// Keys returns the keys that are recognised in text, each once and in their order.
func Keys(text string) (keys []string) {
	seen := map[string]bool{}
	for _, span := range detect.Find(text) {
		if key := text[span.Start:span.End]; !seen[key] {
			seen[key], keys = true, append(keys, strings.Clone(key))
		}
	}
	return keys
}

func masked(string) string { return Mask }

func replaceAll(text string, values []string, with func(string) string) string {
	for _, value := range values {
		if strings.Contains(text, value) {
			text = strings.ReplaceAll(text, value, with(value))
		}
	}
	return text
}

// replaceKeys replaces the keys that are recognised in text, or have been before.
func (r *Redactor) replaceKeys(text string, with func(key string) string) string {
	if spans := detect.Find(text); len(spans) > 0 {
		text = replaceSpans(text, spans, with)
	}
	for _, k := range r.handles.all() {
		if k.unmarked && strings.Contains(text, k.value) {
			text = strings.ReplaceAll(text, k.value, with(k.value))
		}
	}
	return text
}

// replaceSpans also replaces a key where it turns up again, without the label that gave it away.
func replaceSpans(text string, spans []detect.Span, with func(key string) string) string {
	var pairs []string
	replacements := map[string]string{}
	for _, span := range spans {
		if key := text[span.Start:span.End]; replacements[key] == "" {
			replacements[key] = with(key)
			pairs = append(pairs, key, replacements[key])
		}
	}
	var out strings.Builder
	again, end := strings.NewReplacer(pairs...), 0
	for _, span := range spans {
		out.WriteString(again.Replace(text[end:span.Start]))
		out.WriteString(replacements[text[span.Start:span.End]])
		end = span.End
	}
	return out.String() + again.Replace(text[end:])
}

// Writer returns a writer that redacts each write to w. It suits logs, where one
// write is one whole record.
func (r *Redactor) Writer(w io.Writer) io.Writer { return writer{r, w} }

type writer struct {
	redactor *Redactor
	to       io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, w.redactor.Redact(string(p)))
	return len(p), err
}
