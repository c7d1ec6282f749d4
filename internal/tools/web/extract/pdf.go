package extract

import (
	"bytes"
	"math"
	"strings"

	"github.com/ledongthuc/pdf"
)

func pdfText(d Document) (string, error) {
	reader, err := pdf.NewReader(bytes.NewReader(d.Body), int64(len(d.Body)))
	if err != nil {
		return "", err
	}
	var pages []string
	for number := range reader.NumPage() {
		pages = append(pages, lines(reader.Page(number+1).Content().Text))
	}
	return strings.TrimSpace(strings.Join(pages, "\n\n")), nil
}

// lines joins glyphs in the order of drawing. Many PDFs, such as TeX's, hold no spaces
// or line ends, so those follow from the gaps.
func lines(glyphs []pdf.Text) string {
	var text strings.Builder
	var last pdf.Text
	for _, glyph := range glyphs {
		if glyph.S == "\n" || glyph.S == "\uFFFD" {
			// The library puts one of these after each run of glyphs.
			continue
		}
		switch size := math.Abs(glyph.FontSize); {
		case text.Len() == 0:
		case math.Abs(glyph.Y-last.Y) > size/2:
			text.WriteByte('\n')
		case last.W > 0 && glyph.X-last.X-last.W > size/6 && glyph.S != " " && last.S != " ":
			text.WriteByte(' ')
		}
		text.WriteString(glyph.S)
		last = glyph
	}
	return text.String()
}
