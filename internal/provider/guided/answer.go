package guided

import (
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/lazy"
)

var textStart = lazy.Regexp(`^\{\s*"text"\s*:\s*"`)

// maxStartBytes is more than can come before an answer's text. Past it, a reply is a call.
const maxStartBytes = 512

// An answerReader takes the words for the user out of a reply as its pieces arrive. For a
// reply that calls a tool, it gives nothing.
type answerReader struct {
	pending       string
	inText, ended bool
}

// read returns the text that a piece completes. name is that of the answering tool.
func (r *answerReader) read(piece, name string) string {
	if r.ended {
		return ""
	}
	r.pending += piece
	if !r.inText && !r.findText(name) {
		return ""
	}
	end := 0
	for end < len(r.pending) && !r.ended {
		size := 1
		if r.pending[end] == '\\' {
			size = escapeSize(r.pending[end:])
		}
		if end+size > len(r.pending) {
			break
		}
		r.ended = r.pending[end] == '"'
		if !r.ended {
			end += size
		}
	}
	text := r.pending[:end]
	r.pending = r.pending[end:]
	_ = codec.Unmarshal([]byte(`"`+text+`"`), &text) // What is not valid JSON is shown as it was written.
	return text
}

func (r *answerReader) findText(name string) bool {
	if call := callStart().FindStringSubmatch(r.pending); call != nil && call[1] == name {
		args := r.pending[len(call[0]):]
		if start := textStart().FindString(args); start != "" {
			r.pending, r.inText = args[len(start):], true
			return true
		}
	}
	r.ended = len(r.pending) > maxStartBytes
	return false
}

// escapeSize returns the length of the escape that text starts with, which may be more than
// has arrived. The two halves of a surrogate pair count as one.
func escapeSize(text string) int {
	const unicodeEscape = len(`\u0000`)
	switch {
	case !strings.HasPrefix(text, `\u`):
		return 2
	case highSurrogate().MatchString(text):
		return 2 * unicodeEscape
	}
	return unicodeEscape
}

// highSurrogate matches the first half of a surrogate pair, if the second follows or still may.
var highSurrogate = lazy.Regexp(`(?i)^\\ud[89ab]..(\\u|\\?$)`)
