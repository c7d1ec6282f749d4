package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFilesAreAttachedOnlyWhereThePersonMeantIt(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	whole := filepath.Join(dir, "my notes.txt")
	require.NoError(t, os.WriteFile(whole, []byte("x"), 0o600))
	quoted := "'" + whole + "' "
	for _, c := range []struct {
		message      string
		pastes, want []string
	}{
		{message: `read @my\ notes.txt, please`, want: []string{"my notes.txt"}},
		{message: `read @"my notes.txt"`, want: []string{"my notes.txt"}},
		{message: whole, want: []string{whole}},
		{message: fileURL(whole), want: []string{whole}},
		{message: "what is " + quoted + "about", pastes: []string{quoted}, want: []string{whole}},
		{message: "change " + quoted},
		{message: "why: cannot open " + quoted, pastes: []string{"cannot open " + quoted}},
		{message: "a mail: send @" + quoted, pastes: []string{"send @" + quoted}},
		{message: "ask @ann or ann@example.com"},
	} {
		files, missing := mentioned(c.message, c.pastes)
		require.Equal(t, c.want, files, c.message)
		require.Empty(t, missing)
	}
	_, missing := mentioned("see @nots.txt", nil)
	require.Equal(t, []string{"@nots.txt"}, missing)

	require.NoError(t, os.Truncate(whole, maxAttachedBytes+1))
	_, err := new(attachments).add(whole)
	require.ErrorContains(t, err, "over 11 MiB")
}

func TestTabCompletesPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("my docs", 0o700))
	for _, name := range []string{"my docs/東京.txt", "my docs/東北.txt"} {
		require.NoError(t, os.WriteFile(name, nil, 0o600))
	}
	for line, want := range map[string]string{
		"see @m": `see @my\ docs/`, `@my\ docs/`: `@my\ docs/東`, `/attach my\ docs/東京`: `/attach my\ docs/東京.txt `, "/attach ": `/attach my\ docs/`, "see m": "see m",
	} {
		got, _ := completePath(line)
		require.Equal(t, want, got)
	}
}
