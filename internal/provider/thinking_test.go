package provider

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
)

func TestThinkTagsLeaveNoFragmentHoweverTheStreamIsCut(t *testing.T) {
	for text, want := range map[string]string{
		"<think>a < b\n```</think>\n\nNo, thanks":  "No, thanks",
		"\n<thinking>x</thinking>Yes":              "\nYes",
		"the template opened it\n</think>\nYes":    "Yes",
		"```\n<think>kept</think>\n```\n<think>no": "```\n<think>kept</think>\n```\n",
		"Use a <think> tag.\n<thin":                "Use a <think> tag.\n<thin",
	} {
		for size := 1; size <= len(text); size++ {
			var f thinkFilter
			var said string
			for at := 0; at < len(text); at += size {
				d := f.pass(llm.Delta{Text: text[at:min(at+size, len(text))]})
				if d.Restart {
					said = ""
				}
				said += d.Text
			}
			require.Equal(t, want, said+f.rest())
		}
	}
}
