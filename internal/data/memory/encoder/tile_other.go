//go:build !amd64

package encoder

func tile(sums *[tileRows][tileColumns]float32, left, right []float32) {
	portableTile(sums, left, right)
}
