package detect

import (
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// A private key is the one kind that spans lines. The rule of gitleaks takes whatever stands
// between its first and its last line, which would hide code from a reader and a command from
// the person who approves it. Here, nothing is taken but those two lines and base64.
var (
	firstLine = lazy.Regexp(`-----BEGIN[ A-Z0-9]{0,40} PRIVATE KEY(?: BLOCK)?-----`)
	lastLine  = lazy.Regexp(`^-----END[ A-Z0-9]{0,40} PRIVATE KEY(?: BLOCK)?-----`)
)

const (
	// fullLineBytes is the length that the first line of a key's base64 reaches.
	fullLineBytes = 60
	// maxGapBytes is how much may stand before a line of base64: headers, a number or quotes.
	maxGapBytes = 200
)

// privateKeys returns each key whole, or else its lines one by one, as when they are numbered
// or quoted, or the end is cut off.
func privateKeys(text string) (found []Span) {
	if !strings.Contains(text, "PRIVATE KEY") {
		return nil
	}
	for _, first := range firstLine().FindAllStringIndex(text, -1) {
		body, _, _ := strings.Cut(text[first[1]:], "-----")
		end := first[1] + len(body)
		body = blankEscapes(body)
		if last := lastLine().FindString(text[end:min(end+maxGapBytes, len(text))]); last != "" && onlyBase64(body) {
			found = append(found, Span{first[0], end + len(last)})
			continue
		}
		for _, line := range base64Lines(body) {
			found = append(found, Span{first[1] + line.Start, first[1] + line.End})
		}
	}
	return found
}

func isPadded(c byte) bool { return isBase64(c) || c == '=' }

// onlyBase64 reports whether body is full lines of base64, then at most a shorter one and the
// checksum of PGP.
func onlyBase64(body string) bool {
	lines := strings.Fields(body)
	if last := len(lines) - 1; last > 0 && len(lines[last]) == 5 && lines[last][0] == '=' && count(lines[last], isPadded) == 5 {
		lines = lines[:last]
	}
	for i, line := range lines {
		if count(line, isPadded) < len(line) || len(line) < fullLineBytes && (i == 0 || i < len(lines)-1) {
			return false
		}
	}
	return len(lines) > 0
}

// base64Lines returns the lines of base64 that follow closely on each other from the start of body.
func base64Lines(body string) (lines []Span) {
	least, previous := fullLineBytes, 0
	for start := 0; start < len(body) && start-previous <= maxGapBytes; start++ {
		end := start
		for end < len(body) && isPadded(body[end]) {
			end++
		}
		if end-start >= least && count(body[start:end], isUpper) > 3 {
			lines = append(lines, Span{start, end})
			least, previous = minKeyBytes, end
			if end-start < fullLineBytes {
				break
			}
		}
		start = end
	}
	return lines
}
