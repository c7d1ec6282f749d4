package json5

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

var escapes = map[rune]rune{'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', '0': 0}

// unquote returns the content of the current string token. It collects UTF-16,
// so that a pair of \u escapes becomes one character.
func (p *parser) unquote() (string, error) {
	text := []rune(p.text[1 : len(p.text)-1])
	var units []uint16
	for i := 0; i < len(text); i++ {
		r := text[i]
		if r != '\\' {
			units = utf16.AppendRune(units, r)
			continue
		}
		i++
		r = text[i]
		switch {
		case r == 'x' || r == 'u':
			digits := 2
			if r == 'u' {
				digits = 4
			}
			code, err := strconv.ParseUint(string(text[i+1:min(i+1+digits, len(text))]), 16, 16)
			if err != nil || i+digits >= len(text) {
				return "", fmt.Errorf(`%s: \%c needs %d hex digits; write \\ for a backslash`, p.position(), r, digits)
			}
			units = append(units, uint16(code))
			i += digits
		case strings.ContainsRune("\n\r\u2028\u2029", r):
			// A backslash before a line break continues the string.
			if r == '\r' && i+1 < len(text) && text[i+1] == '\n' {
				i++
			}
		default:
			if escaped, ok := escapes[r]; ok {
				r = escaped
			}
			units = utf16.AppendRune(units, r)
		}
	}
	return string(utf16.Decode(units)), nil
}
