// Package shortcode makes the codes that people read and type.
package shortcode

import (
	"crypto/rand"
)

// alphabet has 32 characters, none that looks like another.
const alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"

// New returns eight random characters that are easy to read and type.
func New() string {
	code := make([]byte, 8)
	_, _ = rand.Read(code) // crypto/rand.Read never returns an error.
	for i, b := range code {
		code[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(code)
}
