//go:build !unix

package cli

// keysWaiting reports whether standard input has something to read at once, which cannot be told here.
func keysWaiting() bool { return false }
