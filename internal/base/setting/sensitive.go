package setting

import (
	"regexp"
)

// Sensitive reports whether a variable or a header may hold a secret, by its name or
// by a value that has a password, a query or a long random word. The rest are not
// redacted, or NODE_ENV would take the word "production" out of every text.
func Sensitive(name, value string) bool {
	named, _ := regexp.MatchString(`(?i)key|token|secret|passw|pass$|pwd|auth|cred|cookie|(^|_)pat$|dsn|signature`, name)
	shaped, _ := regexp.MatchString(`:.*@|\?.*=|[[:alnum:]]{20}`, value)
	return named || shaped
}
