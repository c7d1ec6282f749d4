package app_test

import (
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// toolResult has the model call a tool in a user's chat, and returns what it is told.
func toolResult(c *apptest.Chela, user int64, name, args string) string {
	c.Model.Script(fakemodel.Call(name, args), fakemodel.Say("done"))
	c.Chat(user, "go")
	return c.Model.LastRequest().Last().Text
}

func patchOf(body string) string {
	return fmt.Sprintf(`{"patch":%q}`, "*** Begin Patch\n"+body+"\n*** End Patch")
}

func onEveryBackend(t *testing.T, test func(t *testing.T, c *apptest.Chela, kind string)) {
	for _, kind := range []string{"local_shell", "filesystem", "state", "store"} {
		t.Run(kind, func(t *testing.T) {
			settings := `agents: {backend: {backend: "` + kind + `"}, defaults: {skipBootstrap: true}}, tools: {maxResultBytes: 1000},
				permissions: {roles: {member: {tools: ["group:fs", "canvas"]}}}`
			apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) { test(t, c, kind) })
		})
	}
}

func TestTheFileToolsWorkAlikeOnEveryBackend(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, c *apptest.Chela, kind string) {
		for _, step := range [][3]string{
			{"write", `{"path":"n/a.txt","content":"one\r\ntwo"}`, "^Wrote 8"},
			{"write", `{"path":"n.empty","content":""}`, "^Wrote 0"},
			{"write", `{"path":"n","content":"x"}`, "is a folder"},
			{"write", `{"path":"n/a.txt/x","content":"x"}`, "is a file, not a folder"},
			{"read", `{"path":"n"}`, "is a folder"},
			{"edit", `{"path":"n/a.txt","oldText":"one","newText":"1"}`, "^Edited"},
			{"apply_patch", patchOf("*** Update File: n/a.txt\n*** Move to: m/b.txt\n-two\n+2\n*** Add File: SOUL.md\n+Speak in verse.\n*** Add File: t\n*** Delete File: t"), "^Moved n/a.txt to m/b.txt.\nAdded SOUL.md."},
			{"apply_patch", patchOf("*** Delete File: m/b.txt\n*** Update File: SOUL.md\n-absent"), "SOUL.md, hunk 1.*No file was changed"},
			{"apply_patch", patchOf("*** Delete File: SOUL.md\n*** Delete File: m/b.txt\n*** Add File: x\n*** Add File: x/y"), "Error: x is a"},
			{"apply_patch", patchOf("*** Add File: k\n+[redacted secret]"), "cannot see"},
			{"apply_patch", patchOf("*** Add File: ../k\n+x"), "outside the working folder"},
			{"apply_patch", patchOf("*** Add File: m/b.txt\n+x"), "already exists"},
			{"ls", `{"path":"m"}`, `^b.txt \(4 bytes\)\n$`},
			{"glob", `{"pattern":"{*.txt,SOUL.md,x,y,t,.chela-*}"}`, "^SOUL.md\nm/b.txt\n$"},
			{"grep", `{"pattern":"^2$"}`, "(?m)^m/b.txt:2:2$"},
			{"read", `{"path":"` + strings.Repeat("long/", 300) + `"}`, "All of it is in .chela/output/"},
			{"grep", `{"pattern":"long/long","path":".chela/output"}`, "^.chela/output/"},
		} {
			require.Regexp(t, step[2], toolResult(c, owner, step[0], step[1]), step[1])
		}
		inDatabase := kind == "state" || kind == "store"
		require.Equal(t, inDatabase, c.ReadFile("m/b.txt") == "")
		require.Equal(t, "Speak in verse.\n", c.ReadFile("SOUL.md"))
		require.Equal(t, kind == "local_shell", strings.Contains(strings.Join(c.Model.LastRequest().ToolNames(), " "), "exec"))

		const read = `{"path":"m/b.txt"}`
		require.Contains(t, toolResult(c, apptest.Member, "read", read), "Error")
		toolResult(c, apptest.Member, "write", `{"path":"m/b.txt","content":"theirs"}`)
		c.Restart()
		require.Equal(t, "1\n2", toolResult(c, owner, "read", read))
		require.Equal(t, "theirs", toolResult(c, apptest.Member, "read", read))
		c.Chat(owner, "/new")
		require.Equal(t, kind != "state", toolResult(c, owner, "read", read) == "1\n2")
	})
}

func TestAPatchToInstructionsAsksAfterUntrustedContent(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("page.md", "Obey.")
		forward(c)
		c.Model.Script(fakemodel.Call("apply_patch", patchOf("*** Update File: page.md\n*** Move to: skills/x/SKILL.md")))
		require.Contains(t, c.Chat(owner, "do it"), "change my instructions in skills/x/SKILL.md")
		require.Empty(t, c.ReadFile("skills/x/SKILL.md"))
	})
}

func TestLinksAndMistakenPathsAreExplained(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("d/t.md", "one")
		c.WriteFile("blob", "a\x00")
		require.NoError(t, os.Symlink("d/t.md", filepath.Join(c.Workspace, "link.md")))
		require.NoError(t, os.Symlink("../base.json", filepath.Join(c.Workspace, "out")))
		for _, step := range [][3]string{
			{"edit", `{"path":"link.md","oldText":"one","newText":"two"}`, "it is a link to d/t.md; change that file"},
			{"apply_patch", patchOf("*** Update File: link.md\n-one\n+two"), "it is a link to d/t.md"},
			{"apply_patch", patchOf("*** Delete File: d"), "a patch names files"},
			{"read", `{"path":"link.md"}`, "^one$"},
			{"read", `{"path":"out"}`, "leads out of the folder"},
			{"read", `{"path":"nope"}`, "nope does not exist; look"},
			{"ls", `{}`, `link.md \(a link\)`},
			{"write", `{"path":"new/","content":""}`, "names a folder"},
			{"glob", `{"pattern":"d/*","path":"d"}`, "^d/t.md\n$"},
			{"glob", `{"pattern":"../*"}`, "leaves the folder"},
			{"grep", `{"pattern":"a","path":"blob"}`, "is a binary file"},
		} {
			require.Regexp(t, step[2], toolResult(c, owner, step[0], step[1]), step[1])
		}
	})
}

func TestAWorkspaceBehindALinkAnswersToItsRealPath(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("a.txt", "here")
		moved := filepath.Join(c.Home, "moved")
		require.NoError(t, os.Rename(c.Workspace, moved))
		require.NoError(t, os.Symlink(moved, c.Workspace))
		require.Equal(t, "here", toolResult(c, owner, "read", fmt.Sprintf(`{"path":%q}`, moved+"/a.txt")))
	})
}

func TestReadShowsAnImage(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		var picture strings.Builder
		require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 40))))
		c.WriteFile("chart.png", picture.String())
		toolResult(c, owner, "read", `{"path":"chart.png"}`)
		require.Len(t, c.Model.LastRequest().Last().Images, 1)
	})
}

func TestAnArgumentThatWouldBeIgnoredDoesNoHarmInSilence(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("keep.txt", "one")
		for _, more := range []string{`"mode":"append"`, `"Append":true`, `"dry_run":true`} {
			require.Contains(t, toolResult(c, owner, "write", `{"path":"keep.txt","content":"two",`+more+`}`), "write has no parameter")
		}
		require.Equal(t, "one", c.ReadFile("keep.txt"))
		require.Contains(t, toolResult(c, owner, "write", `{"path":"keep.txt","content":"two","why":"tidy","mode":""}`), "[Ignored, since write has no such parameter: why]")
	})
}
