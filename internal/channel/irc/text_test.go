package irc

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

func FuzzWrap(f *testing.F) {
	for _, seed := range []string{"a\r\nQUIT\rb\x00\x01DCC\x01", strings.Repeat("👨‍👩‍👧", 40), strings.Repeat("東", 400), "e" + strings.Repeat("\u0301", 400), " \xff\n\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, line := range wrap(text) {
			require.True(t, line != "" && len(line) <= textBytes && utf8.ValidString(line) && !strings.ContainsAny(line, "\r\n\x00\x01"), "%q", line)
		}
	})
}

func TestLinesEndBetweenCharactersAndNeverBeginACommand(t *testing.T) {
	require.Equal(t, []string{"a", "QUIT", "\uFFFDDCC"}, wrap("a\r\nQUIT\r\x01DCC"))
	family := "👨‍👩‍👧"
	require.Equal(t, []string{strings.Repeat(family, 17), family}, wrap(strings.Repeat(family, 18)))
	require.ErrorAs(t, (&conn{}).write(command("PASS", "a\r\nQUIT")), new(*chat.PermanentError))
}

func TestWhatAMessageHolds(t *testing.T) {
	for text, want := range map[string]chat.Body{
		"\x02bold\x02 \x0304,01red\x0f": {Text: "bold red"},
		"caf\xe9 cr\xe8me":              {Text: "café crème"},
		"\x01ACTION waves\x01":          {Text: "* ana waves"},
		"\x01VERSION\x01":               {},
		"\x01DCC SEND a.png 1 2 3\x01":  {Unread: []string{"a file by DCC"}},
	} {
		require.Equal(t, want, content("ana", text))
	}
	for text, want := range map[string]string{"@Chela, /new": "/new", "ask chela.": "ask chela.", "chela_ and chelas": ""} {
		got, mentioned := addressed(text, "chela")
		require.Equal(t, want, map[bool]string{true: got}[mentioned])
	}
}

func TestAConfigThatTrustsANickOrAShortPasswordIsToldSo(t *testing.T) {
	c := newConfig()
	c.AllowFrom = []string{"irc:Account:Ana", "login:ana", "ana!ana@host"}
	require.Len(t, c.unproven(), 1)
	c.Logins = map[string]setting.Secret{"ana": "short"}
	_, err := c.Connect(channel.Link{})
	require.ErrorContains(t, err, "16 characters")
	c.Channels = []string{"#a\r\nQUIT"}
	require.ErrorContains(t, c.Validate(), "no channel")
}
