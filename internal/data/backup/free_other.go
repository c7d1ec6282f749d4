//go:build !linux && !darwin && !windows

package backup

func freeBytes(string) (free int64, known bool) { return 0, false }
