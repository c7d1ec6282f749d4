// Package lazy keeps work out of the start of the process.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a pattern that is compiled when it is first used.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
