// Package picture scales images to what models take.
package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	_ "image/gif" // This registers the format with image.Decode.
	"image/jpeg"
	_ "image/png" // This registers the format with image.Decode.

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // This registers the format with image.Decode.

	"github.com/chela-agent/chela/internal/llm"
)

const (
	// smallSide is about where services scale an image down themselves.
	smallSide  = 1568
	smallBytes = 1 << 20
	// maxPixels bounds the memory that decoding takes.
	maxPixels = 64 << 20
)

// Fit returns an image as it is if it is small and upright, and else as [Shrink] does.
func Fit(data []byte) (llm.Image, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && (max(size.Width, size.Height) > smallSide || len(data) > smallBytes || quarterTurns(data) != 0) {
		data, err = Shrink(data)
	}
	if err != nil {
		return llm.Image{}, err
	}
	return llm.NewImage(data)
}

// Shrink returns an image as a small, upright JPEG.
func Shrink(data []byte) ([]byte, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if size.Width*size.Height > maxPixels {
		return nil, errors.New("too many pixels")
	}
	from, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	longest := max(size.Width, size.Height, smallSide)
	to := image.NewRGBA(image.Rect(0, 0, max(size.Width*smallSide/longest, 1), max(size.Height*smallSide/longest, 1)))
	draw.Draw(to, to.Bounds(), image.White, image.Point{}, draw.Src) // JPEG has no transparency.
	draw.ApproxBiLinear.Scale(to, to.Bounds(), from, from.Bounds(), draw.Over, nil)
	for range quarterTurns(data) {
		to = turnRight(to)
	}
	var out bytes.Buffer
	err = jpeg.Encode(&out, to, nil)
	return out.Bytes(), err
}

func turnRight(from *image.RGBA) *image.RGBA {
	width, height := from.Rect.Dx(), from.Rect.Dy()
	to := image.NewRGBA(image.Rect(0, 0, height, width))
	for y := range height {
		for x := range width {
			to.SetRGBA(height-1-y, x, from.RGBAAt(x, y))
		}
	}
	return to
}

// quarterTurns returns how often to turn a photo clockwise. Cameras store it as the
// sensor lay, and note the rest in its Exif block.
func quarterTurns(data []byte) int {
	_, tiff, _ := bytes.Cut(data[:min(len(data), 1<<16)], []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	const entryBytes, orientation = 12, 0x0112
	first := uint64(order.Uint32(tiff[4:])) + 2
	for at := first; at+entryBytes <= uint64(len(tiff)) && (at-first)/entryBytes < uint64(order.Uint16(tiff[first-2:])); at += entryBytes {
		if order.Uint16(tiff[at:]) == orientation {
			return map[uint16]int{6: 1, 3: 2, 8: 3}[order.Uint16(tiff[at+8:])]
		}
	}
	return 0
}
