package tool

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// maxName is the longest name that every provider takes.
const maxName = 64

// MCPName returns the name of an MCP server's tool, in the letters and the length that
// every provider takes. A * stays, so that a pattern is spelt as the names it covers.
func MCPName(server, name string) string {
	words := strings.FieldsFunc(plainName(server), func(r rune) bool { return r == '_' }) // This leaves no "__" inside the server's name.
	whole := "mcp__" + strings.Join(words, "_") + "__" + plainName(name)
	if len(whole) <= maxName || strings.Contains(whole, "*") {
		return whole
	}
	sum := sha256.Sum256([]byte(strings.ToLower(whole)))
	return fmt.Sprintf("%s_%x_%s", whole[:42], sum[:3], whole[len(whole)-14:])
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '-' || r == '*' {
			return r
		}
		return '_'
	}, name)
}
