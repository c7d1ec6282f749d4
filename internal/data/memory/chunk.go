package memory

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/memory/index"
	"github.com/chela-agent/chela/internal/data/origin"
)

const (
	bytesPerToken = 4
	// standaloneBytes is the least that says enough by itself. Shorter items, as of a shopping
	// list, stay together.
	standaloneBytes = 30
)

var heading = regexp.MustCompile(`^#{1,6} `)

var (
	listItem    = lazy.Regexp(`^(?:[-*+]|\d+[.)]) `)
	sentenceEnd = lazy.Regexp(`[.!?] |[。！？]`)
)

// partHeading matches the line with which a page, a sheet or a slide of a document starts.
var partHeading = lazy.Regexp(`^\[(?:Page|Sheet|Slide|Section) \d+ of \d+.*\]\n`)

// A piece is a line, or part of a long one.
type piece struct {
	text      string
	line      int
	untrusted bool
}

// A cutter gathers lines into chunks.
type cutter struct {
	limit, overlap int
	chunks         []index.Chunk
	held           []piece
	// size counts the bytes that are held, and body those that are not of headings.
	size, body int
	// label begins each chunk. It names a document's page, so that a hit can be cited, or a speaker.
	label string
	// heading is the last one, which begins the later chunks of its section too.
	heading piece
}

// cut divides a text into chunks, which begin with a label. A heading starts a new one, and so
// does a paragraph or an item of a list that says enough by itself, as a saved fact does. Only
// the chunks of a long paragraph overlap. So an edit changes few, and a hit has little besides its match.
func (m *Memory) cut(label, text string, written index.Written) []index.Chunk {
	c := cutter{limit: m.ChunkTokens * bytesPerToken, overlap: m.ChunkOverlap * bytesPerToken, label: label}
	number, afterBlank := 0, false
	for line := range strings.Lines(text) {
		number++
		whole, length := piece{line, number, strings.Contains(line, origin.Mark)}, len(strings.TrimSpace(line))
		switch {
		case line[0] == '[' && partHeading().MatchString(line):
			c.flush(0)
			c.label, c.heading, c.body = line, piece{}, 0
			continue
		case heading.MatchString(line):
			if c.body > 0 {
				c.flush(0)
			}
			c.heading, c.body = whole, 0
			c.heading.text = strings.TrimSpace(textfile.Head(line, c.limit/4)) + "\n"
		case (afterBlank || listItem().MatchString(line)) && min(c.body, length) >= standaloneBytes:
			c.flush(0)
			c.body = length
		default:
			c.body += length
		}
		c.add(whole)
		afterBlank = length == 0
	}
	c.flush(0)
	for i := range c.chunks {
		c.chunks[i].Written = written
	}
	return c.chunks
}

// add holds a line. It divides a long one after a sentence, or else after a word.
func (c *cutter) add(line piece) {
	for rest := line.text; rest != ""; rest = rest[len(line.text):] {
		line.text = textfile.Head(rest, c.limit/2)
		if len(line.text) < len(rest) {
			if ends := sentenceEnd().FindAllStringIndex(line.text, -1); ends != nil {
				line.text = line.text[:ends[len(ends)-1][1]]
			} else if space := strings.LastIndexByte(line.text, ' '); space > 0 {
				line.text = line.text[:space+1]
			}
		}
		if room := c.limit - len(c.heading.text); c.size+len(line.text) > room {
			c.flush(min(c.overlap, room-len(line.text)))
		}
		c.held, c.size = append(c.held, line), c.size+len(line.text)
	}
}

// flush makes a chunk of what is held, and keeps at most some bytes of that for the next.
func (c *cutter) flush(keep int) {
	var chunk index.Chunk
	var joined strings.Builder
	for _, p := range c.held {
		joined.WriteString(p.text)
		if strings.TrimSpace(p.text) != "" {
			chunk.First, chunk.Last, chunk.Untrusted = cmp.Or(chunk.First, p.line), p.line, chunk.Untrusted || p.untrusted
		}
	}
	if chunk.Text = strings.TrimSpace(joined.String()); chunk.Text != "" {
		if chunk.First > c.heading.line {
			chunk.Text, chunk.Untrusted = c.heading.text+chunk.Text, chunk.Untrusted || c.heading.untrusted
		}
		chunk.Text = c.label + chunk.Text
		c.chunks = append(c.chunks, chunk)
	}
	for c.size > keep {
		c.size, c.held = c.size-len(c.held[0].text), c.held[1:]
	}
}
