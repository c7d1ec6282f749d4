package encoder

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/chela-agent/chela/internal/base/codec"
)

// The first four tokens are special, and no text stands for them.
const startToken, endToken, unknownToken = 0, 2, 3

const (
	// wordStart stands for the space before a word.
	wordStart = "▁"
	// longestPiece is in characters.
	longestPiece = 16
	// unknownScore is less than that of any piece.
	unknownScore = -30
)

// A piece is an entry of the vocabulary. Its score is the logarithm of how likely it is.
type piece struct {
	token int32
	score float32
}

// A tokenizer is SentencePiece's unigram model.
type tokenizer map[string]piece

// parseTokenizer reads a tokenizer.json.
func parseTokenizer(data []byte) (tokenizer, error) {
	var file struct {
		Model struct {
			// Each entry is a text and its score.
			Vocabulary [][2]any `json:"vocab"`
		} `json:"model"`
	}
	if err := codec.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	t := make(tokenizer, len(file.Model.Vocabulary))
	for token, entry := range file.Model.Vocabulary {
		text, isText := entry[0].(string)
		score, isScore := entry[1].(float64)
		if !isText || !isScore {
			return nil, errors.New("an entry of its vocabulary is not a text and a score")
		}
		// A score of zero marks a special token.
		if score != 0 {
			// The copy lets go of the memory that parsing has taken.
			t[strings.Clone(text)] = piece{int32(token), float32(score)}
		}
	}
	return t, nil
}

// tokens returns at most limit tokens of a text, with those that mark its two ends.
func (t tokenizer) tokens(text string, limit int) []int32 {
	tokens := []int32{startToken}
	isSpace := func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) }
	for word := range strings.FieldsFuncSeq(norm.NFKC.String(text), isSpace) {
		if tokens = append(tokens, t.split(wordStart+word)...); len(tokens) >= limit {
			break
		}
	}
	return append(tokens[:min(len(tokens), limit-1)], endToken)
}

// split finds the likeliest pieces of a word, by Viterbi's algorithm.
func (t tokenizer) split(word string) (tokens []int32) {
	var offsets []int
	for offset := range word {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(word))
	// best[end] is the likeliest way to split the characters before end.
	best := make([]struct {
		score float64
		start int
		token int32
	}, len(offsets))
	for end := 1; end < len(best); end++ {
		best[end].score = math.Inf(-1)
		for start := max(0, end-longestPiece); start < end; start++ {
			p, known := t[word[offsets[start]:offsets[end]]]
			if !known && start == end-1 {
				p, known = piece{unknownToken, unknownScore}, true
			}
			if score := best[start].score + float64(p.score); known && score > best[end].score {
				best[end].score, best[end].start, best[end].token = score, start, p.token
			}
		}
	}
	for end := len(best) - 1; end > 0; end = best[end].start {
		tokens = append(tokens, best[end].token)
	}
	slices.Reverse(tokens)
	return slices.CompactFunc(tokens, func(a, b int32) bool { return a == unknownToken && b == unknownToken })
}
