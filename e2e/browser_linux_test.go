package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// chromiums counts the processes that use a home folder's browser profile.
func (in *install) chromiums() (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), filepath.Join(in.home, "browser")) {
			n++
		}
	}
	return n
}

// threePorts returns the first of three free ports, below those that the kernel hands out.
func threePorts(t *testing.T) int {
	for port, free := 21000+os.Getpid()%9000, 0; port < 32000; port++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		free++
		if err != nil || listener.Close() != nil {
			free = 0
		} else if free == 3 {
			return port - 2
		}
	}
	t.Fatal("no three ports are free")
	return 0
}

func TestTheBrowserLogsInShowsACanvasAndDiesWithTheGateway(t *testing.T) {
	need.RealServer(t)
	port := threePorts(t)
	in := newInstall(t, fmt.Sprintf(`gateway: {port: %d, auth: {token: "browser-test-token-0123456789"}}, browser: {control: {enabled: true}},
		tools: {exec: {network: {allowRanges: ["127.0.0.1/32"]}}}`, port))
	require.Regexp(t, `(?m)^Browser: /`, in.run("doctor"))
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		if r.FormValue("password") == "sesame" {
			fmt.Fprint(w, "<h1>Welcome")
		} else {
			fmt.Fprint(w, "<html><form method=post><input type=password name=password aria-label=Password></form>")
		}
	}))
	call := func(name, args string) string {
		in.model.Script(fakemodel.Call("tool_call", `{"name":"`+name+`","arguments":`+args+`}`), fakemodel.Say("done"))
		// Typing asks unless the person has named both the host and the words.
		in.run("agent", "log in at 127.0.0.1 with sesame")
		return in.model.LastRequest().Last().Text
	}
	gateway := in.gateway()
	require.Zero(t, in.chromiums())
	require.Contains(t, call("browser", `{"action":"open","targetUrl":"`+site+`"}`), `textbox "Password" [ref=e1]`)
	require.Contains(t, call("browser", `{"action":"act","request":{"kind":"type","ref":"e1","text":"sesame","submit":true}}`), `heading "Welcome"`)
	call("browser", `{"action":"screenshot"}`)
	require.Len(t, in.model.LastRequest().Last().Images, 1)
	require.Equal(t, "\x89PNG", in.read("workspace/.chela/output/screenshot.png")[:4])

	in.write("workspace/canvas/app/index.html", `<script type=module src=app.js></script>`)
	in.write("workspace/canvas/app/data.json", `"own data"`)
	in.write("workspace/canvas/app/app.js", `fetch('data.json').then(r => r.json()).then(async own =>
		document.body.append([own, origin, await fetch('`+site+`').then(() => 'open', () => 'closed')].join()))`)
	link := regexp.MustCompile(`http://\S+`).FindString(call("canvas", `{"action":"present","target":"canvas/app"}`))
	control := func(method, path, body string) string {
		request, err := http.NewRequest(method, fmt.Sprint("http://127.0.0.1:", port+2, path), strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer browser-test-token-0123456789")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode, string(answer))
		return string(answer)
	}
	control("POST", "/tabs/open", `{"url":"`+link+`"}`)
	control("POST", "/act", `{"kind":"wait","text":"own data"}`)
	require.Contains(t, control("GET", "/snapshot", ""), "own data,null,closed")

	require.NotZero(t, in.chromiums())
	gateway.kill()
	in.await("Chromium to end", func() bool { return in.chromiums() == 0 })
	require.Contains(t, call("browser", `{"action":"open","targetUrl":"`+site+`"}`), `textbox "Password"`)
	in.await("Chromium to end with the command", func() bool { return in.chromiums() == 0 })
}
