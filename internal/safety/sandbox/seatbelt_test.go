package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheSeatbeltProfileOrdersRulesAndKeepsPathsOut(t *testing.T) {
	const work = `/u/.chela/w") (allow default`
	args := seatbeltArgs(view{
		Rules:  map[string]access{work: writable, "/u/.chela": hidden, "/u": readable},
		Frozen: []string{work + "/a/b"},
	}, 4000)
	profile := args[len(args)-1]
	require.NotContains(t, profile, "allow default")
	require.Equal(t, []string{
		"P0=/u", "P1=/u", "P2=/u/.chela", "P3=" + work, "P4=" + work + "/a/b", "P5=" + work + "/a/b", "P6=" + work + "/a",
	}, strings.Split(strings.ReplaceAll(strings.Join(args[1:len(args)-2], "\n"), "-D\n", ""), "\n"))
	require.Equal(t, `(allow file-read-data file-read-xattr file-map-executable (subpath (param "P0")))
(deny file-write* (subpath (param "P1")))
(deny file-read-data file-read-xattr file-write* (subpath (param "P2")))
(allow file-read-data file-read-xattr file-map-executable file-write* (subpath (param "P3")))
(deny file-write* (subpath (param "P4")))
`+seatbeltGit+`(deny file-write-unlink (literal (param "P5")))
(deny file-write-unlink (literal (param "P6")))
(allow network-outbound (remote tcp "localhost:4000"))
`, strings.TrimPrefix(profile, seatbeltBase))
}
