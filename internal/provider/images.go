package provider

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	_ "image/png" // for image.Decode

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

const (
	// smallSide is about where services scale an image down themselves.
	smallSide = 1568
	// maxPixels bounds the memory that decoding takes.
	maxPixels = 64 << 20

	noteBlind   = "[An image is left out here: this model cannot see images.]"
	noteRefused = "[An image is left out here: the model refused it.]"
)

// fitImages shrinks the images that the model refused as they were, and puts a
// note in place of those that it cannot take at all.
func (m *model) fitImages(e *wire.Endpoint, message *llm.Message) {
	images := message.Images
	message.Images = nil
	for _, picture := range images {
		if !e.Model.Vision || e.Quirks.Has(wire.NoImages) {
			message.Text += "\n" + noteBlind
			continue
		}
		sum := sha256.Sum256(picture.Data)
		quirks, _ := m.refused.get(sum)
		if quirks |= e.Quirks; quirks.Has(wire.SmallImages) && !quirks.Has(wire.RefusedImages) {
			picture = m.registry.shrunk.of(sum, picture)
		}
		if quirks.Has(wire.RefusedImages) || len(picture.Data) == 0 {
			message.Text += "\n" + noteRefused
			continue
		}
		message.Images = append(message.Images, picture)
	}
}

// shrunkImages spares each step of a turn from scaling the same photo again.
type shrunkImages struct{ memo[digest, llm.Image] }

// of returns the small form of an image, which is empty if it cannot be read.
func (s *shrunkImages) of(sum digest, picture llm.Image) llm.Image {
	if small, ok := s.get(sum); ok {
		return small
	}
	data, _ := shrink(picture.Data) // a note takes its place
	return s.keep(sum, llm.Image{MIME: "image/jpeg", Data: data})
}

func shrink(data []byte) ([]byte, error) {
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
	draw.Draw(to, to.Bounds(), image.White, image.Point{}, draw.Src) // JPEG has no transparency
	draw.ApproxBiLinear.Scale(to, to.Bounds(), from, from.Bounds(), draw.Over, nil)
	var out bytes.Buffer
	err = jpeg.Encode(&out, to, nil)
	return out.Bytes(), err
}

// liftToolImages moves the images of each run of results into a user message after
// it. Some services want the assistant to speak in between.
func liftToolImages(messages []llm.Message) []llm.Message {
	out := make([]llm.Message, 0, len(messages))
	var lifted []llm.Image
	for i, m := range messages {
		if m.Role == llm.Tool {
			lifted, m.Images = append(lifted, m.Images...), nil
		}
		out = append(out, m)
		if len(lifted) > 0 && (i+1 == len(messages) || messages[i+1].Role != llm.Tool) {
			out = append(out,
				llm.Message{Role: llm.Assistant, Text: "(waiting for the images)"},
				llm.Message{Role: llm.User, Text: "[These images are part of the tool results above. The user did not send them.]", Images: lifted})
			lifted = nil
		}
	}
	return out
}
