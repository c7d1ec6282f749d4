package media

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMessageIsPartedIntoItsWordsAndItsFiles(t *testing.T) {
	words, files := CutNotes("Read these\n[File saved as media/inbound/1a2b3c0-a.txt, 3 bytes" + contentMark + "```\nabc\n```\n" +
		`[Quoted file saved as media/inbound/1a2b3c1-b_c.png, 9 bytes, sent as "b: \"c\".png"]`)
	require.Equal(t, "Read these", words)
	require.Equal(t, []Noted{
		{Name: "a.txt", Path: "media/inbound/1a2b3c0-a.txt", Note: "```\nabc\n```"},
		{Name: `b: "c".png`, Path: "media/inbound/1a2b3c1-b_c.png"},
	}, files)

	words, files = CutNotes("No [File saved as] here")
	require.Equal(t, "No [File saved as] here", words)
	require.Empty(t, files)
}
