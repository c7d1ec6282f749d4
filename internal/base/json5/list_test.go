package json5_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chela-agent/chela/internal/base/json5"
)

func TestAReplacedListKeepsItsCommentsBesideTheirItems(t *testing.T) {
	const source = "{ a: [\n  // family\n  'x', // Ann\n  'gone',\n  'y' // Bo\n] }"
	got, err := json5.Set("", source, []string{"a"}, `["x", "new", "y", "last"]`)
	require.NoError(t, err)
	require.Equal(t, "{ a: [\n  // family\n  'x', // Ann\n  \"new\",\n  'y', // Bo\n  \"last\",\n] }", got)
}

func TestAnyReplacedListHasTheNewItemsAndAllComments(t *testing.T) {
	gap := rapid.SampledFrom([]string{"", " ", "\n  ", " // note, here\n", "/* note, */", "\r\n\t", "/* note\n */", "/* note */ /* note\n*/"})
	items := rapid.SliceOfN(rapid.SampledFrom([]string{`"a"`, `"b"`, `"//"`, "1", "{ k: 1 }"}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		source := "{ a: [" + gap.Draw(t, "gap")
		for _, item := range items.Draw(t, "old") {
			source += item + gap.Draw(t, "gap") + "," + gap.Draw(t, "gap")
		}
		source += "] }"
		literal := "[" + strings.Join(items.Draw(t, "new"), ", ") + "]"
		got, err := json5.Set("", source, []string{"a"}, literal)
		require.NoError(t, err)
		root, err := json5.Parse("", got)
		require.NoError(t, err, got)
		require.Equal(t, literal, json5.Format(root.Get("a"), ""), got)
		require.Equal(t, strings.Count(source, "note"), strings.Count(got, "note"))
	})
}
