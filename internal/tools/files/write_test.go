package files

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/turn"
)

func contentOf(t *testing.T, dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func TestAppendingAddsWholeLinesInTheFilesOwnForm(t *testing.T) {
	dir, use := workFolder(t, map[string]string{"open.txt": "a", "closed.txt": "a\n", "windows.txt": "\ufeffa\r\n", "wide.txt": "\xff\xfea\x00", "blob": "\x00\x01", "old.csv": "M\xfcller\n"})
	for name, want := range map[string]string{"open.txt": "a\nb\nc\n", "closed.txt": "a\nb\nc\n", "windows.txt": "\ufeffa\r\nb\r\nc\r\n", "new/list.txt": "b\nc\n"} {
		require.NotContains(t, use("write", `{"path":"`+name+`","content":"b\nc","append":true}`), "Error")
		require.Equal(t, want, contentOf(t, dir, name))
	}
	require.Contains(t, use("write", `{"path":"wide.txt","content":"b","append":true}`), "is UTF-16")
	require.Contains(t, use("write", `{"path":"blob","content":"b","append":true}`), "is a binary file")
	require.Contains(t, use("write", `{"path":"old.csv","content":"Köln","append":true}`), "is not UTF-8")
	require.Equal(t, "Added to old.csv.", use("write", `{"path":"old.csv","content":"Bonn","append":true}`))
	require.Equal(t, "M\xfcller\nBonn\n", contentOf(t, dir, "old.csv"))
	for _, namesake := range []string{"Open.txt", "open", "open.md"} {
		require.Contains(t, use("write", `{"path":"`+namesake+`","content":"b","append":true}`), `give {"path": "open.txt"}`)
	}
}

func TestASmallModelCannotEraseAFileThatItHasNotSeen(t *testing.T) {
	dir, _ := workFolder(t, map[string]string{"list.md": "# Food\n- eggs\n- rice\n"})
	var mayNotRead error
	write := func(guided bool, args string) error {
		_, err := writeTool(ownFolder(backend.Backend{})).Run(t.Context(), &turn.Turn{Dir: dir, Guided: guided, Policy: func(string) error { return mayNotRead }}, codec.Raw(args))
		return err
	}
	err := write(true, `{"path":"list.md","content":"# Food\n- milk"}`)
	require.ErrorContains(t, err, "- eggs\n- rice\n")
	require.ErrorContains(t, err, `call append with {"path": "list.md"`)
	mayNotRead = os.ErrPermission
	require.NotContains(t, write(true, `{"path":"list.md","content":"- milk"}`).Error(), "eggs")
	require.Equal(t, "# Food\n- eggs\n- rice\n", contentOf(t, dir, "list.md"))

	require.NoError(t, write(true, `{"path":"list.md","content":"# Food\n- eggs\n- milk\n"}`))
	require.NoError(t, write(true, `{"path":"other.md","content":"new"}`))
	require.NoError(t, write(false, `{"path":"list.md","content":"anything"}`))
	require.Equal(t, "anything", contentOf(t, dir, "list.md"))
}
