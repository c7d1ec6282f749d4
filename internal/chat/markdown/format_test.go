package markdown

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
)

func TestNoMarkdownGrowsOutOfProportion(t *testing.T) {
	r := strings.Repeat
	for name, source := range map[string]string{
		"nested lists":     r("- ", 16_000) + "a",
		"numbered lists":   r("1. ", 10_000) + "a",
		"lists in quotes":  r(">- ", 10_000) + "a",
		"nested quotes":    r(">", 100_000) + "a",
		"a repeated link":  "[a]: http://" + r("x", 16_000) + "\n\n" + r("[a] ", 200),
		"an empty table":   r("|a", 5000) + "\n" + r("|-", 5000) + "\n" + r("x\n", 5000),
		"an endless emoji": r("\u200d", 10_000),
		"a long reply":     r("*a* ", 40_000),
	} {
		require.LessOrEqual(t, len(Unstyled(0).Split(source)), 8+len(source)/2000, name)
	}
}

func TestWhatPeopleWriteIsWithinTheLimits(t *testing.T) {
	r := strings.Repeat
	for _, source := range []string{r("-", 200), r("* ", 60), r("1 2.5 -3 ", 100), r("> ", 8) + "- a", r(r("|-", 30)+"\n", 1000)} {
		require.True(t, withinLimits(source), source)
	}
}

var tag = regexp.MustCompile(`<(/?)(\w+)[^>]*>`)

func FuzzChunksFitAndLoseNothing(f *testing.F) {
	f.Add("# Title\n\n**bold _and_ `code`** <b> & [a](http://b.test/?a=1&b)\n\n> - one\n>   1. two\n\n```go\nx < y\n```\n"+strings.Repeat("~~word~~ ", 30), uint8(0))
	f.Add("|a|b|\n|-|:-:|\n|一|[x][r]|\n\n[r]: mailto:a@b.test\n"+strings.Repeat("👨‍👩‍👧", 30), uint8(9))
	f.Add("```\xff\n```", uint8(1))
	visible := func(s string) string { return strings.Join(strings.Fields(s), "") }
	f.Fuzz(func(t *testing.T, source string, extra uint8) {
		format := HTML()
		format.Limit, format.MarkupCounts = 200+int(extra), extra%2 == 1
		var shown strings.Builder
		for _, chunk := range format.Split(source) {
			require.True(t, utf8.ValidString(chunk.Markup) && utf8.ValidString(chunk.Plain))
			var open []string
			for _, m := range tag.FindAllStringSubmatch(strings.ReplaceAll(chunk.Markup, "<br>", ""), -1) {
				if m[1] == "" {
					open = append(open, m[2])
					continue
				}
				require.Equal(t, m[2], open[len(open)-1], chunk.Markup)
				open = open[:len(open)-1]
			}
			require.Empty(t, open, chunk.Markup)
			text := html.UnescapeString(tag.ReplaceAllString(chunk.Markup, ""))
			require.NotEmpty(t, visible(text))
			require.LessOrEqual(t, UTF16(chat.RepeatNote+chunk.Plain), format.Limit)
			shown.WriteString(text)
			if format.MarkupCounts {
				text = chunk.Markup
			}
			require.LessOrEqual(t, UTF16(chat.RepeatNote+text), format.Limit)
		}
		whole := []string{visible(Parse(source).Plain), visible(Parse(source).WithAddresses())}
		if whole[0] == "" {
			whole = []string{visible(strings.ToValidUTF8(source, "\uFFFD"))}
		}
		require.Contains(t, whole, visible(shown.String()))
	})
}
