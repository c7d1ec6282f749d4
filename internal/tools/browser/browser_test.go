package browser

import (
	"bytes"
	"fmt"
	"html"
	"image/png"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALoginOutlastsAnIdleStop(t *testing.T) {
	const password = `pä"ss'</b> 密`
	w := newWorld(t)
	w.page("GET /login", `<title>Sign in</title><h1>Sign in</h1><form method=post>
		<label>User <input name=user value=old></label> <label>Password <input name=password type=password></label>
		<select name=plan aria-label=Plan><option value=f>Free<option value=p>Paid</select>
		<label><input type=checkbox name=keep> Keep</label> <input type=date name=day aria-label=Day> <button>Go</button></form>`)
	w.HandleFunc("POST /login", func(out http.ResponseWriter, r *http.Request) {
		if r.FormValue("password") == password {
			http.SetCookie(out, &http.Cookie{Name: "who", Value: r.FormValue("user") + "-" + r.FormValue("plan") + "-" + r.FormValue("keep") + "-" + r.FormValue("day"), HttpOnly: true})
		}
		http.Redirect(out, r, "/account", http.StatusSeeOther)
	})
	w.HandleFunc("/account", func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprint(out, "<p>", html.EscapeString(r.Header.Get("Cookie")))
	})

	require.False(t, w.do(`{"action":"status"}`).Running)
	opened := w.open("http://shop.test/login")
	require.Equal(t, "Sign in", opened.Title)
	require.Contains(t, opened.Snapshot, `- textbox "User" [ref=e1]: "old"`)
	w.do(act(`"kind":"type","ref":"e1","text":"ada"`))
	w.do(act(`"kind":"type","ref":"e2","text":%q`, password))
	w.fails(`choose from ["Free","Paid"]`, act(`"kind":"select","ref":"e3","values":["Gold"]`))
	w.do(act(`"kind":"select","ref":"e3","values":["Paid"]`))
	w.fails("field 1 and those after it", act(`"kind":"fill","fields":[{"ref":"e5","value":"soon"}]`))
	w.do(act(`"kind":"fill","fields":[{"ref":"e4","value":true},{"ref":"e5","value":"2026-01-31"}]`))
	w.fails("takes no text", act(`"kind":"type","ref":"e6","text":"x"`))
	require.NotContains(t, w.snapshot(), "密")
	require.Equal(t, "- text: who=ada-p-on-2026-01-31\n", w.click(`button "Go"`).Snapshot)
	w.fails("take a new snapshot", act(`"kind":"click","ref":"e1"`))

	process := w.running.session.Process()
	w.Idle = time.Millisecond
	w.snapshot()
	require.Eventually(t, func() bool { return !w.do(`{"action":"status"}`).Running }, time.Minute, 10*time.Millisecond)
	require.ErrorIs(t, process.Kill(), os.ErrProcessDone)
	w.Idle = time.Hour
	w.fails("no page is open", `{"action":"snapshot"}`)
	require.Contains(t, w.open("http://shop.test/account").Snapshot, "who=ada")
	require.Equal(t, "- text: who=ada-p-on-2026-01-31\n", w.snapshot())
	require.NotContains(t, w.open("http://sub.shop.test/account").Snapshot, "ada")

	require.NoError(t, w.running.session.Process().Kill())
	<-w.running.ctx.Done()
	require.Equal(t, "Sign in", w.open("http://shop.test/login").Title)
}

func TestNothingOnAPageReachesAPrivateAddress(t *testing.T) {
	w := newWorld(t)
	var reached atomic.Int32
	private := httptest.NewUnstartedServer(http.NotFoundHandler())
	private.Config.ConnState = func(net.Conn, http.ConnState) { reached.Add(1) }
	private.Start()
	defer private.Close()
	_, port, _ := net.SplitHostPort(private.Listener.Addr().String())
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = udp.Close() }()
	go func() {
		if _, _, err := udp.ReadFrom(make([]byte, 1500)); err == nil {
			reached.Add(1)
		}
	}()
	w.HandleFunc("/away", func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, r.FormValue("to"), http.StatusFound)
	})
	w.page("/{$}", strings.NewReplacer("PORT", port, "UDP", udp.LocalAddr().String()).Replace(`
		<img src="http://127.0.0.1:PORT/"><img src="http://2130706433:PORT/"><img src="http://[::ffff:127.0.0.1]:PORT/">
		<script src="http://private.test:PORT/"></script><iframe src="http://127.0.0.1:PORT/"></iframe>
		<img src="/away?to=http://127.0.0.1:PORT/"><link rel=preconnect href="http://127.0.0.1:PORT/"><script>
		const peer = new RTCPeerConnection({iceServers: [{urls: ['stun:UDP', 'turn:127.0.0.1:PORT?transport=tcp'], username: 'u', credential: 'c'}]})
		peer.createDataChannel(''); peer.setLocalDescription()
		Promise.allSettled([
			fetch('https://private.test:PORT/'),
			new Promise(done => new WebSocket('ws://127.0.0.1:PORT/').onclose = done),
			new Promise(done => new Worker(URL.createObjectURL(new Blob(["fetch('http://127.0.0.1:PORT/').catch(() => {}).then(() => postMessage(1))"]))).onmessage = done),
			new Promise(done => peer.onicegatheringstatechange = () => peer.iceGatheringState === 'complete' && done()),
		]).then(() => document.body.append('all tried'))</script>`))

	w.open("http://shop.test/")
	w.do(act(`"kind":"wait","text":"all tried"`))
	const refusal = "is at 127.0.0.1, which is not a public address"
	require.Contains(t, w.open(private.URL).Snapshot, refusal)
	require.Contains(t, w.open("http://shop.test/away?to=http://private.test:"+port).Snapshot, refusal)
	w.fails(refusal, fmt.Sprintf(`{"action":"navigate","targetUrl":"http://shop.test/away?to=https://private.test:%s"}`, port))
	require.Contains(t, w.asked(), "private.test")
	require.Zero(t, reached.Load())
}

func TestPagesAsPeopleBuildThem(t *testing.T) {
	w := newWorld(t)
	w.page("/frame", `<input aria-label=Card><button onclick="this.textContent = 'Paid ' + document.querySelector('input').value">Pay</button>`)
	w.page("/popup", `<title>Popup</title><button onclick="window.close()">Done</button>`)
	w.page("/late", `arrived`)
	w.page("/{$}", `<title>Home</title><script>console.log('hello', 1); const say = text => out.textContent = text</script><p id=out></p>
		<div onclick="fetch('/late').then(r => r.text()).then(say)">Plain div</div>
		<button onclick="say(confirm('Sure?'))" ondblclick="say('twice')">Delete</button>
		<button ondblclick="say('twice')" onmouseover="say('over')">Mouse</button>
		<input aria-label=Keys onkeydown="say(event.ctrlKey + event.key)">
		<div contenteditable role=textbox aria-label=Editor>draft</div>
		<button draggable=true>Card</button> <button ondragover="return false" ondrop="say('dropped')">Bin</button>
		<p style="position:relative"><button>Under</button><span style="position:absolute;inset:0">Cookies?</span></p>
		<a href=/popup target=_blank>More</a><div style="height:3000px"></div><iframe src="http://bank.test/frame"></iframe>
		<iframe srcdoc="<button onclick='parent.out.textContent=123'>Inner</button>"></iframe>`)
	said := func() string { return w.evaluate("out.textContent") }
	home := w.open("http://shop.test/")

	w.click("generic")
	require.Contains(t, said(), "arrived")
	require.Contains(t, w.click(`button "Delete"`).Notes[0], `said "Sure?" and was dismissed`)
	require.Equal(t, `"false"`, said())
	w.do(`{"action":"dialog","accept":true}`)
	w.click(`button "Delete"`)
	require.Equal(t, `"true"`, said())
	w.do(act(`"kind":"hover","ref":%q`, w.ref(`button "Mouse"`)))
	require.Equal(t, `"over"`, said())
	w.do(act(`"kind":"click","doubleClick":true,"ref":%q`, w.ref(`button "Mouse"`)))
	require.Equal(t, `"twice"`, said())
	w.do(act(`"kind":"type","slowly":true,"text":"ab","ref":%q`, w.ref(`textbox "Keys"`)))
	require.Equal(t, `"falseb"`, said())
	w.do(act(`"kind":"press","key":"Control+ArrowDown"`))
	require.Equal(t, `"trueArrowDown"`, said())
	w.do(act(`"kind":"type","text":"final","ref":%q`, w.ref(`textbox "Editor"`)))
	require.Equal(t, `"final"`, string(w.do(act(`"kind":"evaluate","fn":"e => e.textContent;","ref":%q`, w.ref(`textbox "Editor"`))).Value))
	w.do(act(`"kind":"drag","startRef":%q,"endRef":%q`, w.ref(`button "Card"`), w.ref(`button "Bin"`)))
	require.Equal(t, `"dropped"`, said())
	w.fails(`covered by "Cookies?"`, act(`"kind":"click","ref":%q`, w.ref(`button "Under"`)))

	w.click(`button "Inner"`)
	require.Equal(t, `"123"`, said())
	w.do(act(`"kind":"type","text":"42","ref":%q`, w.ref(`textbox "Card"`)))
	w.click(`button "Pay"`)
	require.Contains(t, w.do(`{"action":"snapshot","interactive":true}`).Snapshot, "\n- button \"Paid 42\"")
	require.Equal(t, "- text: 123\n", w.do(`{"action":"snapshot","selector":"#out"}`).Snapshot)
	require.Equal(t, []string{`log: "hello" 1`}, w.do(`{"action":"console"}`).Messages)

	w.fails("nope is not defined", act(`"kind":"evaluate","fn":"() => nope"`))
	w.fails("did not finish within 300ms", `{"action":"act","timeoutMs":300,"request":{"kind":"evaluate","fn":"() => { for (;;); }"}}`)
	require.Equal(t, `{"n":2}`, w.evaluate("async () => ({n: 1 + 1})"))

	opened := w.click(`link "More"`).Notes[0]
	require.Len(t, w.do(`{"action":"tabs"}`).Tabs, 2)
	w.do(fmt.Sprintf(`{"action":"focus","targetId":%q}`, strings.TrimPrefix(opened, "A new tab opened, with targetId ")[:8]))
	w.do(act(`"kind":"wait","text":"Done"`))
	w.click(`button "Done"`)
	require.Equal(t, []TabInfo{home.TabInfo}, w.do(`{"action":"tabs"}`).Tabs)

	w.caller.Conversation = 2
	require.NotEqual(t, home.TargetID, w.open("http://shop.test/late").TargetID)
	w.do(`{"action":"close"}`)
	w.do(fmt.Sprintf(`{"action":"close","targetId":%q}`, home.TargetID))
	require.Empty(t, w.do(`{"action":"tabs"}`).Tabs)
}

func TestFilesComeAndGo(t *testing.T) {
	w := newWorld(t)
	w.page("/{$}", `<a href=/report>Report</a><div id=box style="width:50px;height:9000px"></div>
		<form method=post action=/upload enctype=multipart/form-data><input type=file name=f><button>Send</button></form>`)
	w.HandleFunc("/report", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Disposition", `attachment; filename="../../SOUL.md"`)
		if r.FormValue("huge") != "" {
			out.Header().Set("Content-Length", strconv.Itoa(maxDownloadBytes+1))
			_, _ = out.Write(make([]byte, maxDownloadBytes+1))
		}
		fmt.Fprint(out, "a,b")
	})
	w.HandleFunc("/paper.pdf", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, "%PDF-1.4") })
	w.HandleFunc("/upload", func(out http.ResponseWriter, r *http.Request) {
		if file, header, err := r.FormFile("f"); err == nil {
			data, _ := io.ReadAll(file)
			fmt.Fprintf(out, "%s has %s", header.Filename, data)
		}
	})
	w.open("http://shop.test/")

	first := w.do(fmt.Sprintf(`{"action":"download","ref":%q}`, w.ref(`link "Report"`))).Paths
	second := w.do(`{"action":"download","targetUrl":"http://shop.test/report"}`).Paths
	require.Regexp(t, `^\[downloads/[^/]*SOUL.md\] \[downloads/[^/]*SOUL-2.md\]$`, fmt.Sprint(first, second))
	require.Equal(t, "a,b", w.file(second[0]))
	require.Equal(t, []string{"downloads/paper.pdf"}, w.do(`{"action":"download","targetUrl":"http://shop.test/paper.pdf"}`).Paths)
	w.fails("larger than 64 MiB", `{"action":"download","targetUrl":"http://shop.test/report?huge=1"}`)
	require.Equal(t, "%PDF", w.file(w.do(`{"action":"pdf"}`).Paths[0])[:4])

	size := func(members string) string {
		shot := w.do(fmt.Sprintf(`{"action":"screenshot"%s}`, members))
		require.Equal(t, string(shot.Image.Data), w.file(shot.Paths[0]))
		picture, err := png.DecodeConfig(bytes.NewReader(shot.Image.Data))
		require.NoError(t, err)
		return fmt.Sprint(picture.Width, "x", picture.Height)
	}
	w.do(act(`"kind":"resize","width":400,"height":300`))
	require.Equal(t, "400x300", size(""))
	require.Equal(t, "50x8000", size(`,"selector":"#box"`))
	require.Regexp(t, `x8000$`, size(`,"fullPage":true`))

	require.NoError(t, os.WriteFile(filepath.Join(w.folder, "cv.txt"), []byte("skills"), 0o600))
	w.fails("in the working folder", `{"action":"upload","paths":["../cv.txt"]}`)
	w.do(`{"action":"upload","paths":["cv.txt"]}`)
	require.Equal(t, "- text: cv.txt has skills\n", w.click(`button "Send"`).Snapshot)
}
