package middleware

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// A detector finds one kind of personal data. valid may reject a look-alike.
type detector struct {
	kind, pattern string
	valid         func(match string) bool
}

// detectors run in this order, so that a card is not taken for a phone number.
var detectors = []detector{
	{"key", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----|\b(?:(?:sk|pk|rk|xai|gsk|hf|ghp|gho|ghs|github_pat|glpat|xox[abpr]|xapp|chela)[-_][\w-]{20,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|\d{8,10}:[\w-]{35}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})`, nil},
	{"email", `[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`, nil},
	{"iban", `\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b`, validIBAN},
	{"card", `\b(?:\d{13,19}|\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5})\b`, validCard},
	{"phone", `\+\d[\d ().-]{6,18}\d|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b|\b0\d{1,4}[ /-]?\d{3,4}[ -]?\d{3,5}\b`, func(match string) bool {
		return len(digits(match)) >= 8 && len(digits(match)) <= 15
	}},
}

// A piiFilter masks personal data in a text. It is nil if none is to be masked.
type piiFilter func(string) string

func newPIIFilter(kinds []string) piiFilter {
	if len(kinds) == 0 {
		return nil
	}
	return newRedactor(kinds)
}

func (redact piiFilter) mask(req *turn.Request) {
	if redact != nil {
		req.Rewrite(redact)
	}
}

// around masks what the model reads of a sender and what the sender reads of the model.
// Text is then not streamed, as a piece of it cannot be judged.
func (redact piiFilter) around(next turn.Handler) turn.Handler {
	if redact == nil {
		return next
	}
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		t.Rewrite(redact)
		t.Intercept(func(e turn.Event, emit func(turn.Event)) {
			if e.Kind == turn.EventApproval || e.Kind == turn.EventNotice || e.Kind == turn.EventFile {
				emit(e)
			} else if e.Tool != "" {
				e.Text, e.Detail = redact(e.Text), e.Detail.Rewritten(redact)
				emit(e)
			}
		})
		out, err := next(ctx, t)
		out.Text = redact(out.Text)
		for i := range out.History {
			out.History[i].Text = redact(out.History[i].Text)
		}
		return out, err
	}
}

func newRedactor(kinds []string) func(string) string {
	chosen := slices.DeleteFunc(slices.Clone(detectors), func(d detector) bool { return !slices.Contains(kinds, d.kind) })
	patterns := make([]*regexp.Regexp, len(chosen))
	for i, d := range chosen {
		patterns[i] = regexp.MustCompile(d.pattern)
	}
	return func(text string) string {
		for i, d := range chosen {
			text = patterns[i].ReplaceAllStringFunc(text, func(match string) string {
				// A greedy match may have swallowed a word that follows.
				for end := len(match); end > 0; end = strings.LastIndexByte(match[:end], ' ') {
					if d.valid == nil || d.valid(match[:end]) {
						return "[" + d.kind + "]" + match[end:]
					}
				}
				return match
			})
		}
		return text
	}
}

func digits(text string) (found []int) {
	for _, r := range text {
		if '0' <= r && r <= '9' {
			found = append(found, int(r-'0'))
		}
	}
	return found
}

// validCard is the Luhn check.
func validCard(match string) bool {
	all, sum := digits(match), 0
	for i, d := range all {
		if (len(all)-i)%2 == 0 {
			d = 2*d/10 + 2*d%10
		}
		sum += d
	}
	return len(all) >= 13 && all[0] >= 2 && sum%10 == 0
}

// validIBAN is the check of ISO 13616: with its first four characters moved to the
// end and letters read as 10 to 35, the number leaves 1 when divided by 97.
func validIBAN(match string) bool {
	iban, rest := strings.ReplaceAll(match, " ", ""), 0
	for _, r := range iban[4:] + iban[:4] {
		if r >= 'A' {
			rest = (rest*100 + int(r-'A') + 10) % 97
		} else {
			rest = (rest*10 + int(r-'0')) % 97
		}
	}
	return len(iban) >= 15 && rest == 1
}
