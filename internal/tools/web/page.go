package web

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// Page returns the part of text that starts at a byte offset, within both limits, and
// says how to get the next. It ends at a line or a word where it can, to keep links whole.
func Page(text string, offset, maxChars, maxBytes int) (string, error) {
	if offset < 0 || offset > 0 && offset >= len(text) {
		return "", fmt.Errorf("the offset must be less than %d, where the text ends", len(text))
	}
	const noteBytes = 100
	rest := textfile.Tail(text, len(text)-offset)
	part := textfile.Head(rest, maxBytes-noteBytes)
	if utf8.RuneCountInString(part) > maxChars {
		part = string([]rune(part)[:maxChars])
	}
	if len(part) == len(rest) {
		return part, nil
	}
	for _, boundary := range []string{"\n", " "} {
		if i := strings.LastIndex(part, boundary); i > len(part)/2 {
			part = part[:i+1]
			break
		}
	}
	return fmt.Sprintf("%s\n\n[For more, call again with offset %d (of %d).]", part, len(text)-len(rest)+len(part), len(text)), nil
}
