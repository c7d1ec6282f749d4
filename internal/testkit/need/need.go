// Package need lets a test say what it needs from the machine.
package need

import (
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"testing"
)

// Full reports whether this is `make test-full`.
func Full() bool { return os.Getenv("CHELA_TEST_FULL") != "" }

// Measuring reports whether the long measurements of docs/benchmarks.md are wanted.
func Measuring() bool { return os.Getenv("CHELA_MEASURE") != "" }

// Missing skips the test with a reason, or fails it in `make test-full`, which must
// have everything.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if Full() {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// RealServer skips a test that starts a real server, model or browser, unless this
// is `make test-full`.
func RealServer(t testing.TB) {
	t.Helper()
	if !Full() {
		t.Skip("needs a real server, model or browser: run `make test-full`")
	}
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not installed", name)
	}
	return path
}

// Racing reports whether the race detector is on. Pools then drop what they are given, so that
// allocations say little.
func Racing() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// RecallModel returns the folder with the files of the built-in embedding model.
func RecallModel(t testing.TB) string {
	t.Helper()
	RealServer(t)
	dir := os.Getenv("CHELA_TEST_RECALL_MODEL")
	if dir == "" {
		Missing(t, "CHELA_TEST_RECALL_MODEL is not set; see scripts/needs/recall_model.sh")
	}
	return dir
}
