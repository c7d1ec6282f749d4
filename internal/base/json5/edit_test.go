package json5_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/testkit/property"
)

func TestSetKeepsTheLayout(t *testing.T) {
	for source, want := range map[string]string{
		"":                                 "{\n  a: {\n    b: 1,\n  },\n}\n",
		"// mine":                          "// mine\n{\n  a: {\n    b: 1,\n  },\n}\n",
		"{}":                               "{ a: { b: 1 } }",
		"{ a: null }":                      "{ a: { b: 1 } }",
		"{ a: { b: /* old */ 0 } }":        "{ a: { b: /* old */ 1 } }",
		"{ x: '${X}' /* , */ }":            "{ x: '${X}', /* , */ a: { b: 1 } }",
		"{\n  a: {\n    x: 0 // }\n  }\n}": "{\n  a: {\n    x: 0, // }\n    b: 1,\n  }\n}",
	} {
		got, err := json5.Set("f", source, []string{"a", "b"}, "1")
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestSetChangesOneValueAndKeepsEveryComment(t *testing.T) {
	keys := rapid.SampledFrom([]string{"a", "b", "c", "1001", "é x"})
	comment := regexp.MustCompile(`note\d+;`)
	property.Check(t, func(t *rapid.T) {
		notes := 0
		gap := func() string {
			notes++
			form := rapid.SampledFrom([]string{"", " ", "\n\t", "/* note#; , } */", "// note#; {,\n", "/* note#;\n*/ "}).Draw(t, "gap")
			return strings.ReplaceAll(form, "#", fmt.Sprint(notes))
		}
		var object func(depth int) string
		object = func(depth int) string {
			text, names := "{"+gap(), rapid.SliceOfNDistinct(keys, 0, 3, rapid.ID).Draw(t, "names")
			for i, name := range names {
				value := rapid.SampledFrom([]string{"-1", "null", `'${A}, }'`, `"ü"`, "[1,]", "{"}).Draw(t, "value")
				if value == "{" {
					value = "{}"
					if depth < 2 {
						value = object(depth + 1)
					}
				}
				text += json5.Quote(name) + gap() + ":" + gap() + value + gap()
				if i < len(names)-1 || rapid.Bool().Draw(t, "comma") {
					text += "," + gap()
				}
			}
			return text + "}"
		}
		source := gap() + object(0) + gap()
		// The last key is new, so that no object, and no comment in it, is replaced.
		path := append(rapid.SliceOfN(keys, 0, 3).Draw(t, "path"), "new")
		value := rapid.String().Draw(t, "text")

		edited, err := json5.Set("f", source, path, json5.Quote(value))
		require.NoError(t, err)
		want, at := leaves(t, source), ""
		for _, name := range path {
			delete(want, at)
			at += "/" + name
		}
		want[at] = value
		require.Equal(t, want, leaves(t, edited))
		require.Equal(t, comment.FindAllString(source, -1), comment.FindAllString(edited, -1))
		again, err := json5.Set("f", edited, path, json5.Quote(value))
		require.NoError(t, err)
		require.Equal(t, edited, again)
	})
}

// leaves returns the text of every value that is no object, by its path.
func leaves(t *rapid.T, source string) map[string]string {
	root, err := json5.Parse("f", source)
	require.NoError(t, err, source)
	found := map[string]string{}
	var walk func(string, *json5.Node)
	walk = func(path string, n *json5.Node) {
		if n.Kind != json5.Object {
			found[path] = n.Text
		}
		for _, m := range n.Members {
			walk(path+"/"+m.Key, m.Value)
		}
	}
	walk("", root)
	return found
}

func TestUnsetRemovesOneValueAndKeepsTheRest(t *testing.T) {
	for _, c := range []struct{ source, path, want string }{
		{"{\n  a: 1, // one\n  'b': { x: 2 },\n  c: 3\n}", "b", "{\n  a: 1, // one\n  c: 3\n}"},
		{"{ a: 1, /* , */ b: 2 }", "b", "{ a: 1, /* , */ }"},
		{"{ a: 1, b: 2 }", "a", "{ b: 2 }"},
		{"{ l: [ {id: 1} /* x */ , {id: 2} ] }", "l.0", "{ l: [ {id: 2} ] }"},
		{"{ a: 1 }", "a.b", "{ a: 1 }"},
	} {
		got, found, err := json5.Unset("f", c.source, strings.Split(c.path, "."))
		require.NoError(t, err)
		require.Equal(t, c.want, got)
		require.Equal(t, c.want != c.source, found)
	}
}
