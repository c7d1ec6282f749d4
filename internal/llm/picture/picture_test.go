package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/reexec"
)

func init() { reexec.Dispatch() }

func TestAPhotoOfFiftyMegapixelsIsScaledOutsideThisProcess(t *testing.T) {
	var photo bytes.Buffer
	require.NoError(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 8160, 6120)), nil))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	small, err := Read(t.Context(), bytes.NewReader(photo.Bytes()))
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20))
	size, err := jpeg.DecodeConfig(bytes.NewReader(small.Data))
	require.NoError(t, err)
	require.Equal(t, []int{1568, 1176}, []int{size.Width, size.Height})

	_, err = Read(t.Context(), bytes.NewReader(photo.Bytes()[:photo.Len()/2]))
	require.ErrorContains(t, err, "JPEG")
}

func TestAnImageIsScaledOnlyOnce(t *testing.T) {
	noise := image.NewGray(image.Rect(0, 0, smallSide, smallSide))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, noise))
	small, err := Read(t.Context(), bytes.NewReader(data.Bytes()))
	require.NoError(t, err)
	require.LessOrEqual(t, len(small.Data), SmallBytes)
	again, err := Fit(t.Context(), small)
	require.NoError(t, err)
	require.Equal(t, small, again)
}
