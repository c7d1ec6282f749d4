package detect

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// A rule describes one kind of key, in the terms of gitleaks' config.
type rule struct {
	ID, Regex, Path string
	// SecretGroup is the group of Regex that holds the key. Zero means the first that matched.
	SecretGroup int
	// Entropy is the number of bits a character that a key exceeds.
	Entropy float64
	// Keywords are in lower case. One of them is in or near each key.
	Keywords   []string
	Allowlists []allowlist

	pattern func() *regexp.Regexp
}

// An allowlist names values that only look like keys.
type allowlist struct {
	RegexTarget               string
	Regexes, Stopwords, Paths []string

	patterns []func() *regexp.Regexp
}

// ownRules cover the services that Chela itself talks to, where gitleaks has no rule or
// knows only one length, the header in which any service's token is sent, and a sentence.
var ownRules = []*rule{
	{ID: "model-service", Entropy: 3, Keywords: []string{"sk-", "gsk_", "xai-"},
		Regex: `(?:^|[^[:alnum:]])(sk-(?:ant-[a-z]{3,5}\d\d|or-v1|proj|svcacct|admin)-[\w-]{20,}|(?:sk-|gsk_|xai-)[[:alnum:]]{32,})`},
	{ID: "chela", Entropy: 3, Keywords: []string{"chela_"}, Regex: `\b(chela_[a-z2-7]{26})` + wordEnd},
	{ID: "telegram-bot", Entropy: 3, Keywords: []string{":aa"}, Regex: `(?:^|\D)(\d{8,12}:AA[\w-]{33})` + wordEnd},
	{ID: "bearer", Entropy: 3, Keywords: []string{"bearer"}, Regex: `(?i)bearer +([\w.~+/=-]{20,})`},
	{ID: sentenceRule, Entropy: 3, Keywords: []string{" is"}, Regex: `(?i)(?:key|token|secret) is[\s:'"\x60]+([\w.~+/=-]{20,})`},
}

// unwanted matches the ids of the rules for what is public, such as a client's id, of those
// for curl, which take any password for a key, and of the one that [privateKeys] replaces.
var unwanted = lazy.Regexp(`-id$|-pub-|-public-|^curl-|^private-key$`)

// wordEnd lets any punctuation, of any script, follow a key.
const wordEnd = `(?:[^[:alnum:]]|$)`

// forProse adapts a pattern that was written for source code, where a key ends at a quote or
// a space. It also drops the lead-in of a variable's name, which only costs time.
var forProse = strings.NewReplacer(
	`(?:[\x60'"\s;]|\\[nr]|$)`, wordEnd,
	`(?:$|[\\'"\x60\s<),])`, wordEnd,
	`[\w.-]{0,50}?`, ``,
)

type keyword struct {
	text string
	rule *rule
}

// A ruleSet has the rules' keywords by their first byte.
type ruleSet struct{ keywords [256][]keyword }

// rules reads the rules when a text first needs them. A pattern is compiled only when one of
// its keywords has turned up.
var rules = sync.OnceValue(func() *ruleSet {
	var config struct{ Rules []*rule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic("the rules of gitleaks do not parse: " + err.Error()) // They are a constant.
	}
	set := &ruleSet{}
	for _, r := range slices.Concat(ownRules, config.Rules) {
		// A rule with a path is for one type of file.
		if r.Path != "" || unwanted().MatchString(r.ID) {
			continue
		}
		r.prepare()
		for _, word := range r.Keywords {
			set.keywords[word[0]] = append(set.keywords[word[0]], keyword{word, r})
		}
	}
	return set
})

func (r *rule) prepare() {
	r.pattern = sync.OnceValue(func() *regexp.Regexp {
		pattern := regexp.MustCompile(forProse.Replace(r.Regex))
		if r.ID == genericRule { // Its first choice would end a key in base64 at a slash.
			pattern.Longest()
		}
		return pattern
	})
	r.Allowlists = slices.DeleteFunc(r.Allowlists, func(a allowlist) bool { return a.RegexTarget != "" && a.Stopwords == nil || a.Paths != nil })
	for i := range r.Allowlists {
		a := &r.Allowlists[i]
		// A shorter word would turn up in real keys by chance.
		a.Stopwords = slices.DeleteFunc(a.Stopwords, func(word string) bool { return len(word) < 5 })
		if a.RegexTarget == "" {
			for _, expression := range a.Regexes {
				a.patterns = append(a.patterns, lazy.Regexp(expression))
			}
		}
	}
}

// maxRules bounds the patterns that run on one word. A real key brings up a few.
const maxRules = 12

// near returns the rules that have a keyword in text. It reads from the end, where the word is.
func (s *ruleSet) near(text string) (found []*rule) {
	text = strings.ToLower(text)
	for i := len(text) - 1; i >= 0 && len(found) < maxRules; i-- {
		for _, k := range s.keywords[text[i]] {
			if strings.HasPrefix(text[i:], k.text) && !slices.Contains(found, k.rule) {
				found = append(found, k.rule)
			}
		}
	}
	return found
}
