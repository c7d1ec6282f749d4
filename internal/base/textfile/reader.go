package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(unicode.UTF8.NewDecoder()), toLF{}))
}

// toLF drops each CR that stands before an LF.
type toLF struct{ transform.NopResetter }

func (toLF) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if !atEOF && bytes.HasSuffix(src, []byte("\r")) {
		src, err = src[:len(src)-1], transform.ErrShortSrc
	}
	for read < len(src) {
		plain, _, found := bytes.Cut(src[read:], []byte("\r\n"))
		n := copy(dst[written:], plain)
		written, read = written+n, read+n
		if n < len(plain) {
			return written, read, transform.ErrShortDst
		}
		if found {
			read++
		}
	}
	return written, read, err
}
