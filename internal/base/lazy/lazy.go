// Package lazy keeps work out of the start of the process. It is kept for the idle memory
// of docs/benchmarks.md, which compiling every pattern at the start would raise.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a pattern that is compiled when it is first used.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
