//go:build !linux && !darwin

package localmodel

func inspectDisk(string) (free int64, noExec bool) { return -1, false }

func systemMemory() memory { return memory{} }
