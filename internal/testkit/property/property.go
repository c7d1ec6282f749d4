// Package property runs property tests with a fixed seed, so that a failure repeats.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Flags on the command line are parsed later and win: -rapid.seed=0 picks a new seed.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

// Check is [rapid.Check] with that seed.
func Check(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds)
}
