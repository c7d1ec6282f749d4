package config

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/secret"
)

// A file that does not parse has no keys by which to tell its secrets. So whatever may be one is
// masked, each with a mask of its own, which can be put back wherever the mending has moved it.

var (
	afterSecretName = lazy.Regexp(`(?i)(?:keys?|token|secret|pass\w*|pwd|authorization|cookie|credentials?)["']?(?:\s*[:=]\s*|[ \t]+["'])(\[[^\]]*|"(?:\\.|[^"\n])*|'(?:\\.|[^'\n])*|[^\s,{}"']+)`)
	secretSection   = lazy.Regexp(`\b(?:env|vars|headers)["']?\s*:?\s*\{((?:\$\{\w+\}|[^}])*)`)
	valueInSection  = lazy.Regexp(`:\s*("(?:\\.|[^"\n])*|'(?:\\.|[^'\n])*|[^\s,{}"']+)`)
	quoted          = lazy.Regexp(`("(?:\\.|[^"\n])+|'(?:\\.|[^'\n])+)["']?`)
	shapedAsSecret  = lazy.Regexp(`(://[^\s"'/@]+@|[\w+=-]*[[:alnum:]]{24}[\w+=-]*)`)
	ownMask         = lazy.Regexp(`__HIDDEN_[0-9a-f]{12}__`)
	// maskKey keeps a mask from telling anything of a secret that can be guessed.
	maskKey = sync.OnceValue(rand.Text)
)

// shortestHidden keeps a very short value from being masked wherever its letters stand.
const shortestHidden = 4

// maskBroken returns a text without what may be secrets, and those by their masks.
func (c *Config) maskBroken(text string) (string, map[string]string) {
	hide := make([]bool, len(text))
	mark := func(start, end int) {
		if strings.ContainsAny(text[start:min(start+1, end)], `"'`) {
			start++
		}
		if !onlyNames(text[start:end]) {
			for i := start; i < end; i++ {
				hide[i] = true
			}
		}
	}
	markAll := func(matches [][]int, offset int) {
		for _, m := range matches {
			mark(offset+m[2], offset+m[3])
		}
	}
	for _, m := range afterSecretName().FindAllStringSubmatchIndex(text, -1) {
		if text[m[2]] == '[' {
			markAll(quoted().FindAllStringSubmatchIndex(text[m[2]:m[3]], -1), m[2])
		} else {
			mark(m[2], m[3])
		}
	}
	for _, m := range secretSection().FindAllStringSubmatchIndex(text, -1) {
		markAll(valueInSection().FindAllStringSubmatchIndex(text[m[2]:m[3]], -1), m[2])
	}
	markAll(shapedAsSecret().FindAllStringSubmatchIndex(text, -1), 0)
	for _, known := range slices.Concat(c.Secrets, secret.Keys(text), slices.Collect(maps.Values(c.Env.Vars))) {
		for from := 0; len(known) >= shortestHidden && strings.Contains(text[from:], known); {
			from += strings.Index(text[from:], known) + len(known)
			mark(from-len(known), from)
		}
	}

	var out strings.Builder
	hidden := map[string]string{}
	for start, end := 0, 0; start < len(text); start = end {
		for end < len(text) && hide[end] == hide[start] {
			end++
		}
		run := text[start:end]
		if hide[start] {
			sum := hmac.New(sha256.New, []byte(maskKey()))
			sum.Write([]byte(run))
			run = fmt.Sprintf("__HIDDEN_%.6x__", sum.Sum(nil))
			hidden[run] = text[start:end]
		}
		out.WriteString(run)
	}
	return out.String(), hidden
}

// unmaskBroken puts back what [Config.maskBroken] has taken out of before.
func (c *Config) unmaskBroken(text, before string) (_ string, err error) {
	if !ownMask().MatchString(text) {
		return text, nil
	}
	_, hidden := c.maskBroken(before)
	return ownMask().ReplaceAllStringFunc(text, func(mask string) string {
		if hidden[mask] == "" {
			err = errors.New(mask + " no longer stands for anything; copy that part from the file as it is shown now, or write the secret itself")
		}
		return hidden[mask]
	}), err
}
