// Package suggest turns a misspelt word into advice.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Choice names the candidate that word was probably meant to be, or else all of them.
func Choice(word string, candidates []string) string {
	switch best := Nearest(word, candidates); {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(candidates) == 0:
		return "there are none to choose from"
	default:
		return "use one of: " + strings.Join(candidates, ", ")
	}
}

// Nearest returns the candidate that word was probably meant to be, or "".
func Nearest(word string, candidates []string) string {
	best, bestDistance := "", len(word)/3+2
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}
