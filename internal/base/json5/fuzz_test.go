package json5

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func (n *Node) at(path []string) *Node {
	for ; n != nil && len(path) > 0; path = path[1:] {
		n = n.child(path[0])
	}
	return n
}

func FuzzAnEditChangesOneValueOnly(f *testing.F) {
	f.Add("// top\n{\n  a: { b: [1, -2, 'x'], /* c */ c: null }, // end\n  \"d e\": 0x10\n}\n", "a.b.1", "text")
	f.Add("{a:1 /*,*/ }", "b.c", "\"\n")
	f.Add("/* only */", "a", "")
	f.Fuzz(func(t *testing.T, source, dotted, value string) {
		before, err := Parse("", source)
		path := strings.Split(dotted, ".")
		if err != nil || before.Kind != Object || len(path) > 8 || !utf8.ValidString(source+" "+dotted+" "+value) {
			return
		}
		sameBeside := func(edited string) *Node {
			after, err := Parse("", edited)
			require.NoError(t, err, edited)
			for _, m := range before.Members {
				if m.Key != path[0] {
					require.Equal(t, Format(before.Get(m.Key), ""), Format(after.Get(m.Key), ""), edited)
				}
			}
			return after
		}
		sameBeside(Format(before, ""))
		if edited, err := Set("", source, path, Quote(value)); err == nil {
			require.Equal(t, value, sameBeside(edited).at(path).Text, edited)
		}
		edited, found, err := Unset("", source, path)
		require.NoError(t, err)
		require.Equal(t, before.at(path) != nil, found)
		if parent := path[:len(path)-1]; found {
			require.Len(t, sameBeside(edited).at(parent).values(), len(before.at(parent).values())-1, edited)
		}
	})
}

func TestNestingIsLimited(t *testing.T) {
	_, err := Parse("f", strings.Repeat("[", 100_000))
	require.EqualError(t, err, "f:1: values nest deeper than 64 levels")
}
