package app_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
)

// visit returns the status and the body at an address, or "refused".
func visit(t *testing.T, c *apptest.Chela, address string) string {
	client := c.Net.Client()
	defer client.CloseIdleConnections()
	response, err := client.Get(address)
	if err != nil {
		return "refused"
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	if response.StatusCode != http.StatusOK {
		return fmt.Sprint(response.StatusCode)
	}
	require.Contains(t, response.Header.Get("Content-Security-Policy"), "sandbox allow-scripts")
	return string(body)
}

func canvasTool(c *apptest.Chela, user int64, action, target string) string {
	return toolResult(c, user, "canvas", fmt.Sprintf(`{"action":%q,"target":%q}`, action, target))
}

func present(t *testing.T, c *apptest.Chela, user int64, target string) string {
	answer := canvasTool(c, user, "present", target)
	link := regexp.MustCompile(`http://127.0.0.1:18790/[a-z2-7]{26}/\S*`).FindString(answer)
	require.NotEmpty(t, link, answer)
	return link
}

func TestCanvasLinksOnEveryBackend(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, c *apptest.Chela, _ string) {
		toolResult(c, owner, "apply_patch", patchOf("*** Add File: canvas/app/index.html\n+mine\n*** Add File: canvas/app/js/a.js\n+code\n"+
			"*** Add File: canvas/app/.env\n+key\n*** Add File: canvas/计划 1.html\n+plan\n*** Add File: diary.md\n+secret"))
		toolResult(c, apptest.Member, "write", `{"path":"canvas/app/index.html","content":"theirs"}`)
		require.Contains(t, canvasTool(c, owner, "present", "canvas/../diary.md"), "inside canvas/")
		require.Contains(t, canvasTool(c, apptest.Member, "present", "canvas/计划 1.html"), "write the page first")
		require.Equal(t, "refused", visit(t, c, "http://127.0.0.1:18790/"))

		app, plan, theirs := present(t, c, owner, "canvas/app"), present(t, c, owner, "canvas/计划 1.html"), present(t, c, apptest.Member, "canvas/app")
		require.Equal(t, app, present(t, c, owner, "canvas/app/index.html"))
		c.Restart()
		planDir := plan[:strings.LastIndex(plan, "/")+1]
		for address, want := range map[string]string{
			app: "mine\n", strings.TrimSuffix(app, "/"): "mine\n", app + "js/a.js": "code\n", plan: "plan\n", theirs: "theirs",
			app + "js/": "404", app + ".env": "404", app + "..%2F..%2Fdiary.md": "404", planDir + "app/index.html": "404", planDir: "404",
			theirs + "js/a.js": "404", "http://127.0.0.1:18790/guess/": "404", "http://127.0.0.1:18790/": "404",
		} {
			require.Equal(t, want, visit(t, c, address), address)
		}
		require.Equal(t, "Links: 1\ncanvas/app/ "+theirs, canvasTool(c, apptest.Member, "list", ""))

		toolResult(c, owner, "write", `{"path":"canvas/app/index.html","content":"edited"}`)
		canvasTool(c, apptest.Member, "hide", "canvas/app")
		require.Equal(t, []string{"edited", "404"}, []string{visit(t, c, app), visit(t, c, theirs)})
		canvasTool(c, owner, "hide", "canvas/app")
		canvasTool(c, owner, "hide", "canvas/计划 1.html")
		require.Equal(t, "refused", visit(t, c, app))
	})
}

func TestCanvasFollowsNoLinkAndSurvivesATakenPort(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("canvas/app/index.html", "\xff\xfeh\x00i\x00")
		c.WriteFile("diary.md", "secret")
		require.NoError(t, os.Symlink("../../diary.md", filepath.Join(c.Workspace, "canvas/app/a.md")))
		require.NoError(t, os.Symlink("../..", filepath.Join(c.Workspace, "canvas/app/up")))
		link := present(t, c, owner, filepath.Join(c.Workspace, "canvas/app"))
		require.Equal(t, []string{"hi", "404", "404"}, []string{visit(t, c, link), visit(t, c, link+"a.md"), visit(t, c, link+"up/diary.md")})

		c.Stop()
		free := c.Net.Serve("127.0.0.1:18790", http.NotFoundHandler())
		c.Start()
		require.Contains(t, c.Log(), "set canvasHost.port")
		require.Contains(t, canvasTool(c, owner, "present", "canvas/app"), "set canvasHost.port")
		free()
		require.Equal(t, "hi", visit(t, c, present(t, c, owner, "canvas/app")))
	})
}
