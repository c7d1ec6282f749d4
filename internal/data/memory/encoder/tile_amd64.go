package encoder

import "golang.org/x/sys/cpu"

func tile(sums *[tileRows][tileColumns]float32, left, right []float32) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		vectorTile(sums, &left[0], &right[0], len(left)/tileRows)
		return
	}
	portableTile(sums, left, right)
}

// vectorTile is [portableTile] with eight values at a time. A row has n values.
//
//go:noescape
func vectorTile(sums *[tileRows][tileColumns]float32, left, right *float32, n int)
