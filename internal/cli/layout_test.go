package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/turn"
)

// streamed styles a text that arrives one character at a time.
func streamed(source string, width int) string {
	s := styler{width: width}
	var out strings.Builder
	for _, r := range source + "\n" {
		out.WriteString(s.next(string(r)))
	}
	return out.String() + s.end()
}

func TestATableLinesUpWideCharacters(t *testing.T) {
	require.Equal(t, `City  │   n
──────┼────
東京  │   1
👩‍👩‍👧 ❤️ │  22
a|b   │ 333
after
`, unstyled(streamed("| City | n |\n|---|--:|\n| 東京 | 1 |\n| 👩‍👩‍👧 ❤️ | **22** |\n| a\\|b | `333` |\nafter", 80)))
}

func TestATableFitsEveryWidthAndKeepsEveryCharacter(t *testing.T) {
	source := "| Name | What it does | Where | Price |\n|-|-|-|-|\n| one | **" + strings.Repeat("zz ", 30) + "z** | " + strings.Repeat("語", 30) + " | 5 |\n| two | x |\n| a | b | c | d | extra |"
	for width := 20; width <= 120; width++ {
		got := streamed(source, width)
		for line := range strings.Lines(got) {
			require.LessOrEqual(t, columns(line), width, line)
		}
		require.Equal(t, 61, strings.Count(got, "z"))
		require.Equal(t, 30, strings.Count(got, "語"))
		require.Contains(t, got, "extra")
	}
	require.Contains(t, unstyled(streamed(source, 24)), "Name: two\nWhat it does: x\n")
}

func TestProseWrapsBetweenWordsAndCodeDoesNot(t *testing.T) {
	got := streamed("- one two three four five six\n> one two three four five\n```py\nif x: return \"a # b\" + 12 # why\n```", 20)
	require.Equal(t, "• one two three four\n  five six\n│ one two three four\n│ five\n── py ──────────────\nif x: return \"a # b\" + 12 # why\n────────────────────\n", unstyled(got))
	for _, want := range []string{styled(magenta, "return"), styled(green, `"a # b"`), styled(yellow, "12"), styled(dim, "# why")} {
		require.Contains(t, got, want)
	}
}

func TestAToolCallIsOneLineWithItsOutcome(t *testing.T) {
	line := func(e turn.Event) string { return unstyled(toolLine(e, 40)) }
	require.Equal(t, "✓ exec ls -l · 12 lines\n", line(turn.Event{Tool: "exec", Text: "a b", Detail: &turn.ToolDetail{Subject: "ls -l", Lines: 12}}))
	require.Equal(t, "✓ cron list · 1 line\n", line(turn.Event{Tool: "cron", Text: `{"jobs":[]}`, Detail: &turn.ToolDetail{Subject: "list", Lines: 1}}))
	require.Equal(t, "✗ exec make · failed\n  exit status 2\n", line(turn.Event{Tool: "exec", Failed: true, Detail: &turn.ToolDetail{Subject: "make", Tail: []string{"exit status 2"}}}))
	require.Equal(t, "✓ edit a · +1 -1\n    7   same\n    8 - old\n    8 + new\n      … 3 more lines\n",
		line(turn.Event{Tool: "edit", Detail: &turn.ToolDetail{Subject: "a", Added: 1, Removed: 1, DiffLines: 8, Diff: []string{"=a", "@@ -7,2 +7,2 @@", " same", "-old", "+new"}}}))
	long := strings.Repeat("語", 50)
	require.LessOrEqual(t, columns(line(turn.Event{Tool: "read", Text: long, Detail: &turn.ToolDetail{Subject: long}})), 40)
}

func TestNoTextOfAModelOrToolDrivesTheTerminal(t *testing.T) {
	const codes = "\x1b[2J\x1b]0;title\a\u009b1m\r"
	d := &turn.ToolDetail{Subject: codes, Tail: []string{codes}, Diff: []string{"=x" + codes, "+" + codes, `\` + codes}}
	for _, got := range []string{
		toolLine(turn.Event{Tool: codes, Text: codes}, 80), toolLine(turn.Event{Failed: true, Detail: d}, 80), toolLine(turn.Event{Detail: d}, 80),
		streamed("| a |\n|-|\n| &#27;[2J &#155; |", 80), fileLine("/none/"+codes, true), fileURL("/" + codes),
	} {
		require.Equal(t, printable(unstyled(got)), unstyled(got))
	}
}

func TestTheLinesThatNameFilesAreHeldBack(t *testing.T) {
	var f mediaFilter
	var got string
	for _, r := range "Here.\nMEDIA:a b.pdf\n**MEDIA:c.png**\nMEDIAN\n```\nMEDIA:shown\n```\n" {
		got += f.next(string(r))
	}
	require.Equal(t, "Here.\nMEDIAN\n```\nMEDIA:shown\n```\n", got)
	require.Equal(t, "(I could not send it.)\n", unseenLines("Here.\n(I could not send it.)\nBye.", "Here.\nMEDIA:x\nBye."))
}
