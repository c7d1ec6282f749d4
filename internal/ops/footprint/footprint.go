// Package footprint tunes the memory of a process that is nothing but a gateway.
package footprint

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast is never touched, and so takes no memory. It counts as heap all the same, which
// spares a small heap a collection every few turns while a large one grows by about a third.
// It is kept for the turns a second of docs/benchmarks.md.
var ballast []byte //nolint:unused // It only has to exist.

// Tune sets the collector up, unless the user has.
func Tune() {
	// Nothing reads the memory profile.
	runtime.MemProfileRate = 0
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(-1)
		ballast = make([]byte, 14<<20)
		debug.SetGCPercent(35)
	}
}

// Release gives the system back what the process is not using.
func Release() {
	// It takes a second collection to empty a sync.Pool.
	runtime.GC()
	debug.FreeOSMemory()
}
