package turn

import (
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// maxSources is how many sources of outside text are remembered, the latest ones.
const maxSources = 3

// maxSourceBytes bounds the name of one, part of which an outsider may have chosen.
const maxSourceBytes = 120

// Sources name outside text in words that complete "I have read …", such as "the page at
// example.com". Outside text is whatever the speaker did not say themselves.
type Sources []string

// With returns the latest of s and more, each once and on one line.
func (s Sources) With(more ...string) Sources {
	s = slices.Clone(s)
	for _, source := range more {
		source = textfile.Excerpt(strings.Join(strings.Fields(source), " "), maxSourceBytes)
		if source != "" && !slices.Contains(s, source) {
			s = append(s, source)
		}
	}
	return s[max(0, len(s)-maxSources):]
}

// String lists the sources as a sentence does.
func (s Sources) String() string {
	if len(s) < 2 {
		return strings.Join(s, "")
	}
	if slices.ContainsFunc(s, func(source string) bool { return strings.Contains(source, ", which ") }) {
		return strings.Join(s, "; ")
	}
	return strings.Join(s[:len(s)-1], ", ") + " and " + s[len(s)-1]
}

// Outside is the outside text that a conversation has read. It is safe for concurrent use.
type Outside struct {
	mu      sync.Mutex
	sources Sources
}

// Add notes that the conversation has read more.
func (o *Outside) Add(sources ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sources = o.sources.With(sources...)
}

// Sources returns what it has read last. It is empty if the conversation has read none.
func (o *Outside) Sources() Sources {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sources
}

// Seen reports whether the conversation has read any.
func (o *Outside) Seen() bool { return len(o.Sources()) > 0 }

// MarkForeign notes that the content has outside text, if any source is given.
func (c *Content) MarkForeign(sources ...string) {
	c.From = c.From.With(sources...)
	c.Foreign = c.Foreign || len(c.From) > 0
}

// OutsideSources returns the outside text that comes with the request.
func (r *Request) OutsideSources() Sources {
	sources := r.From
	if r.Foreign && len(sources) == 0 {
		sources = Sources{r.foreignSource()}
	}
	if len(r.Images) > 0 {
		sources = sources.With("a picture that was sent")
	}
	return sources
}

func (r *Request) foreignSource() string {
	switch r.Origin {
	case FromHook, FromHeartbeat:
		return "what a webhook or an event sent"
	case FromCron:
		return "the text or the output of a scheduled job"
	case FromAgent, FromEvent:
		return "what other work passed on"
	}
	return "a message with someone else's words"
}

// InOwnWords reports whether all of the text is what its sender said themselves.
func (r *Request) InOwnWords() bool { return r.Origin == FromUser && !r.Foreign }
