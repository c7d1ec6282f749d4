package llm

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// An Image is a picture in a message. In JSON its data is base64.
type Image struct {
	MIME string `json:"mimeType"`
	Data []byte `json:"data"`
}

// NewImage returns the image in data. The bytes decide its type, because services
// refuse an image that is not what its label says.
func NewImage(data []byte) (Image, error) {
	mime := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime) {
		return Image{}, fmt.Errorf("the image holds %s; send PNG, JPEG, GIF or WebP", mime)
	}
	return Image{mime, data}, nil
}

// ParseImageURL returns the image in a base64 data URL.
func ParseImageURL(url string) (Image, error) {
	head, encoded, ok := strings.Cut(url, ";base64,")
	if !ok || !strings.HasPrefix(head, "data:") {
		return Image{}, errors.New(`an image must be a data URL such as "data:image/png;base64,..."; other addresses are not fetched`)
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return Image{}, fmt.Errorf("the image is not valid base64: %w", err)
	}
	return NewImage(data)
}

// URL returns the image as a data URL.
func (i Image) URL() string {
	return "data:" + i.MIME + ";base64," + base64.StdEncoding.EncodeToString(i.Data)
}
