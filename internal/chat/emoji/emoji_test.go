package emoji

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnEmojiHasItsNamesHoweverItIsWritten(t *testing.T) {
	for symbol, name := range map[string]string{"👍": "+1", "👍🏽": "+1", "❤": "heart", "❤️": "heart", "✅": "white_check_mark"} {
		require.Contains(t, Names(symbol), name)
	}
	for _, text := range []string{"", "ok", "👍👍"} {
		require.Empty(t, Names(text))
	}
}

func TestParseTakesAnEmojiOrItsName(t *testing.T) {
	for text, want := range map[string]string{" 👍🏽": "👍🏽", ":thumbsup:": "👍", "tada": "🎉", "well done": "", "": ""} {
		symbol, ok := Parse(text)
		require.Equal(t, want, symbol)
		require.Equal(t, want != "", ok)
	}
}
