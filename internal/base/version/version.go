// Package version names this build.
package version

import "runtime/debug"

// release is set by the linker in a release.
var release string

// String is the release, or else the tag or commit that the Go tool stamped into the binary.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "unknown"
}
