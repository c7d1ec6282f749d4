package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// Escape writes each byte that is not UTF-8 like \xe9, since a model can be told only text.
func Escape(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	var out strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, name[0])
		} else {
			out.WriteString(name[:size])
		}
		name = name[size:]
	}
	return out.String()
}

// EscapedByte matches what [Escape] writes for a byte.
var EscapedByte = lazy.Regexp(`\\x[89a-f][0-9a-f]`)

// Unescape undoes [Escape] for each part of a name in dir that exists only with those bytes.
func Unescape(dir, name string) string {
	if !strings.Contains(name, `\x`) {
		return name
	}
	exists := func(part string) bool {
		_, err := os.Lstat(filepath.Join(dir, part))
		return err == nil
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		raw := EscapedByte().ReplaceAllStringFunc(part, func(escaped string) string {
			b, _ := strconv.ParseUint(escaped[2:], 16, 8) // The pattern admits only hex digits.
			return string([]byte{byte(b)})
		})
		if !utf8.ValidString(raw) && !exists(part) && exists(raw) {
			parts[i] = raw
		}
		dir = filepath.Join(dir, parts[i])
	}
	return strings.Join(parts, "/")
}
