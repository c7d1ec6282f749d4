package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMarkdownIsStyledTheSameHoweverItArrives(t *testing.T) {
	const source = "# Plan\n- **two words** and `a * b`, 2 * 3 snake_case\n> see [the map](https://example.com/a) &#27;[2J\n```go\n\t**x** := 1\n```\n1. _last one_"
	const want = "Plan\n• two words and a * b, 2 * 3 snake_case\n│ see the map (https://example.com/a) [2J\n── go ──────────────────────────────────\n\t**x** := 1\n────────────────────────────────────────\n1. last one\n"
	for _, size := range []int{1, 3, 7, len(source)} {
		var s styler
		var out strings.Builder
		for at := 0; at < len(source); at += size {
			out.WriteString(s.next(source[at:min(at+size, len(source))]))
		}
		got := out.String() + s.next("\n")
		require.Equal(t, want, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(got, ""), size)
		require.Contains(t, got, styled(bold, "two words"))
		require.Contains(t, got, styled(italic, "last one"))
	}
	require.Equal(t, "Words come ", new(styler).next("Words come **as they"))
}

func TestStreamedTextLosesNoCharacterToMarkup(t *testing.T) {
	for source, want := range map[string]string{
		`3~5 or 7~9, 2*3*4, C:\Program Files\_old, $5 and $6`: `3~5 or 7~9, 2*3*4, C:\Program Files\_old, $5 and $6`,
		`**注意：**明天 $a \to b$ and \(x ^ 2\) <b>so it is</b>`:   "注意：明天 a → b and x ² so it is",
		"$$\na\n- b^2\n$$\n- [x] done\n> [!NOTE]\n+ 5":        "a - b²\n• ☑ done\n│ NOTE\n+ 5",
		"$$\nnever closed": "$$\nnever closed",
	} {
		var s styler
		var got string
		for _, r := range source + "\n" {
			got += s.next(string(r))
		}
		require.Equal(t, want+"\n", regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(got+s.end(), ""))
	}
}
