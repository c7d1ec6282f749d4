package setup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/provider"
)

const (
	// minKeyLength is below that of any vendor's keys.
	minKeyLength = 16
	// maxPasteLength is above the longest keys, Bedrock's, and below the length at which
	// the line editor cuts a line short.
	maxPasteLength = 4000
)

// A pastedKey is a key with what its text says about its vendor.
type pastedKey struct {
	value string
	// vendor is the provider's name, or "" if the key could be more than one vendor's.
	vendor string
}

// keyPrefixes are those that only one vendor uses. A bare "sk-" is used by many.
var keyPrefixes = []struct{ prefix, vendor string }{
	{"sk-ant-", "anthropic"},
	{"sk-proj-", "openai"},
	{"sk-svcacct-", "openai"},
	{"sk-or-", "openrouter"},
	{"AIza", "google"},
	{"xai-", "xai"},
	{"gsk_", "groq"},
	{"tgp_v1_", "together"},
	{"ABSK", "amazon-bedrock"},
	{"bedrock-api-key-", "amazon-bedrock"},
}

// notKeys are credentials that people mistake for API keys. They are sent nowhere.
var notKeys = []struct {
	prefixes []string
	reason   string
}{
	{[]string{"sk-ant-oat", "sk-ant-ort", "sk-ant-sid"}, "that is the token of a Claude subscription, not an API key, and Anthropic does not let other programs use it; make a key at https://platform.claude.com"},
	{[]string{"ya29."}, "that is the token of a Google sign-in, not an API key; make a key at https://aistudio.google.com"},
	{[]string{"sk-ant-admin", "sk-admin-"}, "that is an admin key, which cannot call models; make an ordinary API key"},
	{[]string{"AKIA", "ASIA"}, "that is the id of an AWS access key; paste a Bedrock API key, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
}

// keyLine matches a key by itself, in a variable's assignment in any shell, in a header,
// or as a member of JSON or YAML. Quotes have been taken out before. A key has an equals
// sign only at its end, as base64 does.
var keyLine = lazy.Regexp(`(?i)^(?:(?:export|setx?|set -g?x) +|\$env:)?` +
	`(?:([\w-]+) *[=:] *|(\w+_(?:key|token)\w*) +)?` +
	`(?:bearer +)?([\w.~+/-]+=*) *[,;]?(?: +#.*)?$`)

// parseKey takes a key out of what was pasted. Its errors never quote the text.
func parseKey(pasted string) (pastedKey, error) {
	if len(pasted) > maxPasteLength {
		return pastedKey{}, fmt.Errorf("that is longer than %d characters, and no key is; paste only the key", maxPasteLength)
	}
	text := strings.TrimSpace(strings.Map(withoutDecoration, pasted))
	if strings.Contains(text, "...") || strings.ContainsAny(text, "…*•") {
		return pastedKey{}, errors.New("that key is partly hidden, as a vendor's list of keys shows it; make a new key, and copy it whole")
	}
	match := keyLine().FindStringSubmatch(text)
	if match == nil {
		return pastedKey{}, errors.New("that is not one key; paste only the key, on one line")
	}
	variable, key := cmp.Or(match[1], match[2]), pastedKey{value: match[3]}
	for _, other := range notKeys {
		if slices.ContainsFunc(other.prefixes, func(prefix string) bool { return strings.HasPrefix(key.value, prefix) }) {
			return pastedKey{}, errors.New(other.reason)
		}
	}
	if len(key.value) < minKeyLength {
		return pastedKey{}, errors.New("that is too short for a key; copy it whole")
	}
	key.vendor = vendorOf(key.value, variable)
	return key, nil
}

// withoutDecoration drops the quotes and invisible characters that come along when a
// key is copied, and makes every kind of blank a space.
func withoutDecoration(r rune) rune {
	switch {
	case strings.ContainsRune("\"'`“”‘’<>", r), unicode.Is(unicode.Cf, r):
		return -1
	case r != '\n' && unicode.IsSpace(r):
		return ' '
	}
	return r
}

// vendorOf goes by the key's prefix, and else by the variable that it was assigned to.
func vendorOf(key, variable string) string {
	for _, known := range keyPrefixes {
		if strings.HasPrefix(key, known.prefix) {
			return known.vendor
		}
	}
	for _, v := range provider.Vendors() {
		// Other vendors tell people to put their keys in the variables of these two.
		if v.Name != "openai" && v.Name != "anthropic" && strings.EqualFold(v.KeyVar, variable) {
			return v.Name
		}
	}
	return ""
}
