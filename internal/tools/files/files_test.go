package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// workFolder makes a working folder with files, beside one with a secret.
func workFolder(t *testing.T, files map[string]string) (dir string, use func(name, args string) string) {
	dir = filepath.Join(t.TempDir(), "work")
	files["../outside/secret.txt"] = "hidden"
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	return dir, toolsIn(t, dir, 125)
}

func toolsIn(t *testing.T, dir string, maxResultBytes int) func(name, args string) string {
	tools := Tools(backend.Backend{}, nil, maxResultBytes)
	return func(name, args string) string {
		i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name })
		text, err := tools[i].Run(t.Context(), &turn.Turn{Dir: dir}, codec.Raw(args))
		if err != nil {
			return "Error: " + err.Error()
		}
		return text
	}
}

func TestNothingOutsideIsReached(t *testing.T) {
	dir, use := workFolder(t, map[string]string{"a.txt": "a"})
	outside := filepath.Join(dir, "../outside")
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "door")))
	require.NoError(t, os.Symlink("../outside/secret.txt", filepath.Join(dir, "link")))
	for _, path := range []string{"../outside/secret.txt", outside + "/secret.txt", "door/secret.txt", "link", "~/secret.txt"} {
		for _, name := range []string{"read", "write", "edit", "ls", "grep"} {
			got := use(name, `{"path":"`+path+`","content":"x","oldText":"hidden","newText":"x","pattern":"hid"}`)
			require.True(t, strings.HasPrefix(got, "Error: "), "%s %s: %s", name, path, got)
		}
	}
	require.Equal(t, "No line matches.\n[Not searched, unreadable: door, link]", use("grep", `{"pattern":"hidden"}`))
	require.Equal(t, "No file matches.", use("glob", `{"pattern":"**/secret.txt"}`))
	secret, err := os.ReadFile(filepath.Join(outside, "secret.txt"))
	require.NoError(t, err)
	require.Equal(t, "hidden", string(secret))
}

func TestReadPagesAndDecodes(t *testing.T) {
	_, use := workFolder(t, map[string]string{"crlf": "\ufeffone\r\ntwo\r\nthree\r\n", "utf16": "\xff\xfeh\x00i\x00", "binary": "\x00\x01", "long": strings.Repeat("123456789\n", 15)})
	require.Equal(t, "one\ntwo\nthree", use("read", `{"path":"crlf"}`))
	require.Equal(t, "two\n[3 lines in all: read on with offset 3.]", use("read", `{"path":"crlf","offset":2,"limit":1}`))
	require.Equal(t, "hi", use("read", `{"path":"utf16"}`))
	require.Contains(t, use("read", `{"path":"long"}`), "read on with offset 11")
	require.Contains(t, use("read", `{"path":"binary"}`), "binary file")
	require.Contains(t, use("read", `{"path":"crlf","offset":9}`), "has 3 lines")
	require.Contains(t, use("read", `{"path":"crlf","offset":-2}`), "has 3 lines, so read its end with offset 2")
	require.Contains(t, use("read", `{"path":"crlf","offset":-9}`), "read its end with offset 1")
	require.Contains(t, use("read", `{"path":"."}`), "is a folder")
}

func TestEditKeepsEverythingElse(t *testing.T) {
	dir, use := workFolder(t, map[string]string{"run.sh": "\ufeffone\r\ntwo\r\n\xe9 two\r\n"})
	require.Contains(t, use("edit", `{"path":"run.sh","oldText":"two","newText":"x"}`), "occurs 2 times")
	require.Contains(t, use("edit", `{"path":"run.sh","oldText":"four","newText":"x"}`), "is not in")
	require.Equal(t, "Edited run.sh.", use("edit", `{"path":"run.sh","oldText":"one\ntwo","newText":"1\n2"}`))
	data, err := os.ReadFile(filepath.Join(dir, "run.sh"))
	require.NoError(t, err)
	require.Equal(t, "\ufeff1\r\n2\r\n\xe9 two\r\n", string(data))
	info, err := os.Stat(filepath.Join(dir, "run.sh"))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o700), info.Mode())
}

func TestSearch(t *testing.T) {
	_, use := workFolder(t, map[string]string{"a.md": "Milk\n", "n/b.md": "eggs\nmilk\n", "n/c.txt": "milk", ".git/d.md": "milk"})
	require.Equal(t, ".git/\na.md (5 bytes)\nn/\n", use("ls", `{}`))
	const git = "[Not searched, unless path names them: .git/]"
	require.Equal(t, "a.md\nn/b.md\n"+git, use("glob", `{"pattern":"*.md"}`))
	require.Equal(t, "n/b.md\nn/c.txt\n"+git, use("glob", `{"pattern":"n/*"}`))
	require.Equal(t, "a.md:1:Milk\nn/b.md:2:milk\n"+git, use("grep", `{"pattern":"milk","ignoreCase":true,"glob":"*.md"}`))
	require.Equal(t, "n/c.txt:1:milk\n", use("grep", `{"pattern":"milk$","path":"n/c.txt"}`))
	require.Contains(t, use("grep", `{"pattern":"("}`), "backslash")
}
