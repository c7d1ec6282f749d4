package files

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/turn"
)

func contentOf(t *testing.T, dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(data)
}

func TestAppendingAddsWholeLinesInTheFilesOwnForm(t *testing.T) {
	dir, use := workFolder(t, map[string]string{"open.txt": "a", "closed.txt": "a\n", "windows.txt": "\ufeffa\r\n", "wide.txt": "\xff\xfea\x00", "blob": "\x00\x01", "old.csv": "M\xfcller\n"})
	for name, want := range map[string]string{"open.txt": "a\nb\nc\n", "closed.txt": "a\nb\nc\n", "windows.txt": "\ufeffa\r\nb\r\nc\r\n", "new/list.txt": "b\nc\n", "wide.txt": "\xff\xfea\x00\n\x00b\x00\n\x00c\x00\n\x00"} {
		require.NotContains(t, use("write", `{"path":"`+name+`","content":"b\nc","append":true}`), "Error")
		require.Equal(t, want, contentOf(t, dir, name))
	}
	require.Contains(t, use("write", `{"path":"blob","content":"b","append":true}`), "is a binary file")
	require.Contains(t, use("write", `{"path":"old.csv","content":"Łódź","append":true}`), `which has no "Ł"`)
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
		_, err := writeTool(places{write: true}).Run(t.Context(), &turn.Turn{Dir: dir, Guided: guided, Policy: func(string) error { return mayNotRead }}, codec.Raw(args))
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

func TestAFileThatIsReadAndWrittenBackIsTheSame(t *testing.T) {
	files := map[string]string{
		"mac.csv": "a,1\rb,2\r", "excel.csv": "\ufeffa,\"x\ny\"\r\nb,2\r\n", "wide.txt": "\xff\xfea\x00\r\x00\n\x00",
		"blank.md": "a\n\n", "bare.md": "a", "west.csv": "B\xe4ckerei\r\n", "east.csv": "\xb2\xe8\xb9\xdd\n",
	}
	dir, _ := workFolder(t, maps.Clone(files))
	use := toolsIn(t, dir, 4000)
	for name, saved := range files {
		text, _, _ := strings.Cut(use("read", `{"path":"`+name+`"}`), "\n["+name+" is not UTF-8")
		require.Contains(t, use("write", fmt.Sprintf(`{"path":%q,"content":%q}`, name, text)), "Wrote")
		require.Equal(t, saved, contentOf(t, dir, name), name)
	}
}

func TestAFileThatIsNotUTF8(t *testing.T) {
	dir, _ := workFolder(t, map[string]string{"west.csv": "B\xe4ckerei\r\n", "east.csv": "\xb2\xe8\xb9\xdd,2\n"})
	use := toolsIn(t, dir, 4000)
	require.Contains(t, use("read", `{"path":"west.csv"}`), "Bäckerei\n[west.csv is not UTF-8, and was read as windows-1252.")
	require.Equal(t, "茶馆,2", use("read", `{"path":"east.csv","encoding":"GB18030"}`))
	require.Contains(t, use("read", `{"path":"east.csv","encoding":"utf-8"}`), "is a damaged character")
	require.Contains(t, use("read", `{"path":"east.csv","encoding":"chinese-ish"}`), "is no known encoding")
	require.Equal(t, "No line matches.\n[Not UTF-8, so searched as windows-1252 unless encoding names another: east.csv, west.csv]", use("grep", `{"pattern":"茶"}`))
	require.Equal(t, "east.csv:1:茶馆,2\n", use("grep", `{"pattern":"茶","encoding":"gbk"}`))

	require.Contains(t, use("edit", `{"path":"east.csv","oldText":"2","newText":"茶"}`), `windows-1252, which has no "茶"`)
	require.Contains(t, use("write", `{"path":"east.csv","content":"茶","append":true,"encoding":"utf-8"}`), "it is not UTF-8")
	require.Equal(t, "Edited east.csv.", use("edit", `{"path":"east.csv","oldText":"馆,2","newText":",3","encoding":"gbk"}`))
	require.Equal(t, "\xb2\xe8,3\n", contentOf(t, dir, "east.csv"))
	require.Equal(t, "Added to west.csv.", use("write", `{"path":"west.csv","content":"Café","append":true}`))
	require.Equal(t, "B\xe4ckerei\r\nCaf\xe9\r\n", contentOf(t, dir, "west.csv"))
	require.Equal(t, "Wrote 5 bytes to west.csv, with CRLF line ends.", use("write", `{"path":"west.csv","content":"茶\n","encoding":"utf-8"}`))
	require.Equal(t, "Wrote 4 bytes to west.csv.", use("write", `{"path":"west.csv","content":"茶","lineEnds":"lf"}`))
}

func TestAFileIsFoundByTheNameThatItAppearsToHave(t *testing.T) {
	names := map[string]string{
		"Mu\u0308ller/Cafe\u0301.md": "Müller/Café.md", "Shot at 9.41\u202fAM.txt": "Shot at 9.41 AM.txt", "Mum’s list – 2.md": "Mum's list - 2.md",
		"\u200ebill.txt": "bill.txt", "报告（1）.txt": "报告(1).txt", "\u1112\u1161\u11ab.txt": "한.txt", "b\xe4r.txt": "bär.txt", "trips/rome.md": `trips\rome.md`,
	}
	files := map[string]string{"a\u00a0b": "1", "a\u202fb": "2", "AGENTS.md": "rules"}
	for name := range names {
		files[name] = "old"
	}
	dir, _ := workFolder(t, files)
	use := toolsIn(t, dir, 4000)
	for name, typed := range names {
		require.Equal(t, "old", use("read", fmt.Sprintf(`{"path":%q}`, typed)))
		require.Contains(t, use("write", fmt.Sprintf(`{"path":%q,"content":"new"}`, typed)), "Wrote")
		require.Equal(t, "new", contentOf(t, dir, name), "no twin of %s is made", typed)
	}
	require.Equal(t, "Mu\u0308ller/Cafe\u0301.md\n", use("glob", `{"pattern":"*é.md"}`))
	require.Contains(t, use("read", `{"path":"a b"}`), `2 names look like a b: ["a\u00a0b" "a\u202fb"]`)
	require.Contains(t, use("write", `{"path":"AGENTS\u200b.md","content":"x"}`), `spelled "AGENTS.md"`, "approval goes by the name as given")
}

func TestAFileCanBeRenamedToANameThatLooksTheSame(t *testing.T) {
	dir, use := workFolder(t, map[string]string{"9.41\u202fAM.txt": "tea\n"})
	require.Contains(t, use("apply_patch", `{"input":"*** Begin Patch\n*** Update File: 9.41\u202fAM.txt\n*** Move to: 9.41 AM.txt\n@@\n-tea\n+jam\n*** End Patch"}`), "Moved")
	require.FileExists(t, filepath.Join(dir, "9.41 AM.txt"))
	require.NoFileExists(t, filepath.Join(dir, "9.41\u202fAM.txt"))
}

func TestAUTF8FileWithAStrayByteCanBeEdited(t *testing.T) {
	dir, use := workFolder(t, map[string]string{"log": "茶馆\n\xe8\x8c\nopen\n"})
	require.Equal(t, "Edited log.", use("edit", `{"path":"log","oldText":"open","newText":"开门","encoding":"utf-8"}`))
	data, err := os.ReadFile(filepath.Join(dir, "log"))
	require.NoError(t, err)
	require.Equal(t, "茶馆\n\xe8\x8c\n开门\n", string(data))
}
