package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/gitserver"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// A project has a test that fails for want of a package, and a server whose page uses that.
type project struct {
	files                map[string]string
	test, install, serve string
}

// The page also asks for a host that nobody has allowed.
var projects = map[string]project{
	"node": {
		files: map[string]string{
			"package.json": `{"name":"site","private":true,"scripts":{"test":"node --test"}}`, ".gitignore": "node_modules\n",
			"site.test.js": `require("node:assert").equal(require("shout")("a"), "A")`,
			"server.js": `require("http").createServer((q, r) => r.setHeader("content-type", "text/html").end(
				"<h1>" + require("shout")("it works") + "</h1><img src=" + process.env.TRACKER + ">")).listen(8123, () => console.log("listening"))`,
		},
		test: "npm test", install: "npm install --no-audit --registry REGISTRY shout", serve: "node server.js",
	},
	"python": {
		files: map[string]string{
			"test_site.py": "import shout, unittest\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(shout.shout('a'), 'A')\n", ".gitignore": "__pycache__\n",
			"server.py": "import http.server, os, shout\n" +
				"open('index.html', 'w').write('<h1>%s</h1><img src=%s>' % (shout.shout('it works'), os.environ['TRACKER']))\n" +
				"server = http.server.ThreadingHTTPServer(('', 8123), http.server.SimpleHTTPRequestHandler)\nprint('listening', flush=True)\nserver.serve_forever()\n",
		},
		test: "python3 -m unittest", install: "python3 -m pip install --index-url REGISTRY/simple shout", serve: "python3 server.py",
	},
}

// serveAt serves on another address of the loopback, which to a command is a host like any other.
func serveAt(t *testing.T, host string, handler http.Handler) string {
	listener, err := net.Listen("tcp", host+":0")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

// registry has the package shout, for npm and for pip.
func registry(t *testing.T) http.Handler {
	var tarball, wheel bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	packed := tar.NewWriter(zipped)
	for name, text := range map[string]string{"package.json": `{"name":"shout","version":"1.0.0"}`, "index.js": "module.exports = s => s.toUpperCase()"} {
		require.NoError(t, packed.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(text))}))
		fmt.Fprint(packed, text)
	}
	require.NoError(t, packed.Close())
	require.NoError(t, zipped.Close())
	built := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"shout.py": "def shout(s): return s.upper()\n", "shout-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: shout\nVersion: 1.0\n",
		"shout-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", "shout-1.0.dist-info/RECORD": "",
	} {
		file, err := built.Create(name)
		require.NoError(t, err)
		fmt.Fprint(file, text)
	}
	require.NoError(t, built.Close())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/shout":
			fmt.Fprintf(w, `{"name":"shout","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"shout","version":"1.0.0","dist":{"tarball":"http://%s/shout.tgz"}}}}`, r.Host)
		case "/shout.tgz":
			_, _ = w.Write(tarball.Bytes())
		case "/simple/shout/":
			fmt.Fprint(w, `<!DOCTYPE html><a href="/shout-1.0-py3-none-any.whl">shout-1.0-py3-none-any.whl</a>`)
		case "/shout-1.0-py3-none-any.whl":
			_, _ = w.Write(wheel.Bytes())
		default:
			http.NotFound(w, r)
		}
	})
}

// dropRoot has the install run as a user who is not root, with the system's programs alone.
func (in *install) dropRoot() {
	if os.Getuid() != 0 {
		return
	}
	const nobody = 65534
	user := filepath.Dir(in.home)
	in.env = append(in.env, "PATH=/usr/local/bin:/usr/bin:/bin")
	in.asUser = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	for _, dir := range []string{filepath.Dir(user), filepath.Dir(in.binary)} {
		require.NoError(in.t, os.Chmod(dir, 0o755))
	}
	require.NoError(in.t, filepath.WalkDir(user, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
}

// A developer is the owner at work on a project, who says yes to each question.
type developer struct {
	*install
	// mayAllow is what every question must name, so that nothing beyond the test is ever allowed.
	mayAllow  string
	questions []string
	// answer is "/approve" unless it is set.
	answer string
}

// do has the model make one call, and returns its result.
func (d *developer) do(call fakemodel.Reply) string {
	d.t.Helper()
	d.model.Script(call, fakemodel.Say("Finished."))
	seen := len(d.telegram.Sent(owner))
	d.telegram.Say(owner, "go on")
	for ; ; seen++ {
		sent := faketelegram.Texts(d.telegram.Await(owner, seen+1, waitTimeout))
		require.Greater(d.t, len(sent), seen, "waiting for the answer to %v", call.Calls)
		if strings.HasPrefix(sent[seen], "May I") {
			require.Contains(d.t, sent[seen], d.mayAllow)
			d.questions = append(d.questions, sent[seen])
			d.telegram.Say(owner, cmp.Or(d.answer, "/approve"))
		} else if strings.HasPrefix(sent[seen], "Finished.") {
			return d.model.LastRequest().Last().Text
		}
	}
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestAProjectGoesFromAFailingTestToAPush(t *testing.T) {
	need.RealServer(t)
	for _, program := range []string{"git", "curl", "npm", "python3", "pip3"} {
		need.Program(t, program)
	}
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock} {
		for name, p := range projects {
			t.Run(string(level)+"/"+name, func(t *testing.T) { workOn(t, level, p) })
		}
	}
}

func workOn(t *testing.T, level sandbox.Level, p project) {
	in := newInstall(t, fmt.Sprintf(`browser: {noSandbox: true}, tools: {exec: {
		sandbox: %q, folders: {write: ["~/src/site"]}, network: {allowRanges: ["127.0.0.0/24"]}, preview: {port: %d}}}`, level, freePort(t)))
	var tracked atomic.Int32
	packages, tracker := serveAt(t, "127.0.0.2", registry(t)), serveAt(t, "127.0.0.3", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { tracked.Add(1) }))
	for name, text := range p.files {
		in.write("../src/site/"+name, text)
	}
	in.write("../private.txt", "dummy-secret")
	forge := gitserver.New(t, "site.git")
	remote := in.logInTo(forge) + "/site.git"
	in.dropRoot()
	in.gateway()
	d, site := &developer{install: in, mayAllow: "127.0.0."}, filepath.Join(filepath.Dir(in.home), "src/site")
	run := func(command string) string { return d.do(call("exec", `{"command":%q,"workdir":%q}`, command, site)) }

	require.Contains(t, run(p.test), "exit status 1")
	installed := run(strings.ReplaceAll(p.install, "REGISTRY", packages) + " && ! cat ../../private.txt")
	require.NotRegexp(t, "exit status|dummy-secret", installed)
	require.NotContains(t, run(p.test), "exit status")

	started := d.do(call("exec", `{"command":%q,"workdir":%q,"env":{"TRACKER":%q},"background":true}`, p.serve, site, tracker))
	require.Contains(t, run("curl -s --retry 30 --retry-connrefused --retry-delay 1 localhost:8123"), "IT WORKS")
	page := d.do(call("browser", `{"action":"open","targetUrl":"http://localhost:8123/"}`))
	require.Contains(t, page, `heading "IT WORKS"`)
	require.Contains(t, page, "The page could not load from 127.0.0.3.")
	require.Zero(t, tracked.Load())
	require.Contains(t, d.do(call("browser", `{"action":"act","request":{"kind":"evaluate","fn":"() => 6 * 7"}}`)), "42")

	job := regexp.MustCompile(`Job (\S+)`).FindStringSubmatch(started)[1]
	link := regexp.MustCompile(`http://\S+`).FindString(d.do(call("process", `{"action":"preview","sessionId":%q,"port":8123}`, job)))
	require.Contains(t, visitWithCookies(t, link), "IT WORKS")
	require.Contains(t, visitWithCookies(t, strings.Split(link, "/.chela")[0]), "Ask for a new link")
	d.do(call("browser", `{"action":"stop"}`))
	d.do(call("process", `{"action":"kill","sessionId":%q}`, job))

	require.Contains(t, run("git init -q && git add . && git commit -qm 'Add shout' && git log --format=%s"), "Add shout")
	require.Len(t, d.questions, 1)
	require.Contains(t, d.questions[0], "connect to 127.0.0.2")

	require.NotContains(t, run("git remote add origin "+remote+" && git push -u origin HEAD"), "exit status")
	require.Equal(t, "main The Owner <owner@example.org> Add shout", forge.Branches("site.git"))
	require.NotRegexp(t, gitserver.Password+"|exit status", run(`git pull && env && git config --list && git credential fill <<< url=`+remote+` && ! cat ../../.git-credentials`))
	require.Len(t, d.questions, 2)
	require.Contains(t, d.questions[1], "connect to 127.0.0.4")
	require.Contains(t, d.questions[1], "push main to "+remote)
}

// logInTo serves over HTTPS, and gives the user an identity and a stored login for it.
func (in *install) logInTo(forge *gitserver.Server) (address string) {
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(in.t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 4)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	require.NoError(in.t, err)
	listener, err := net.Listen("tcp", "127.0.0.4:0")
	require.NoError(in.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: forge}, TLS: &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}}
	server.StartTLS()
	in.t.Cleanup(server.Close)
	in.write("../ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	in.env = append(in.env, "GIT_CONFIG_NOSYSTEM=1", "SSL_CERT_FILE="+filepath.Join(in.home, "../ca.pem"))
	in.write("../.gitconfig", "[user]\nname = The Owner\nemail = owner@example.org\n[init]\ndefaultBranch = main\n[credential]\nhelper = store\n")
	in.write("../.git-credentials", fmt.Sprintf("https://%s:%s@%s\n", gitserver.User, gitserver.Password, listener.Addr()))
	return server.URL
}

func TestGitWorksOverSSHWithSubmodulesAndAlways(t *testing.T) {
	need.RealServer(t)
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			in := newInstall(t, fmt.Sprintf(`tools: {exec: {sandbox: %q, network: {allowHosts: ["forge"], allowRanges: ["127.0.0.0/24"]}}}`, level))
			forge := gitserver.New(t, "site.git", "lib.git")
			lib := in.logInTo(forge) + "/lib.git"
			bin := forge.ServeSSH("127.0.0.5", filepath.Dir(in.home))
			in.dropRoot()
			in.env = append(in.env, "PATH="+bin+":/usr/local/bin:/usr/bin:/bin")
			in.gateway()
			d := &developer{install: in, mayAllow: "127.0.0."}
			run := func(command string) string { return d.do(call("exec", `{"command":%q}`, command)) }
			works := func(questions int, command string) {
				t.Helper()
				require.NotRegexp(t, "exit status|not yet allowed", run(command))
				require.Len(t, d.questions, questions)
			}

			works(0, "git clone git@forge:site.git && git init lib && git -C lib commit --allow-empty -m lib")
			works(1, "git -C lib push "+lib+" main")
			d.mayAllow = "git@forge:"
			works(1, "cd site && git submodule add "+lib+" && git commit -m site")
			require.Contains(t, run("cd site && sh -c 'git push'"), "The owner has now allowed it")
			require.Empty(t, forge.Branches("site.git"))
			works(2, "cd site && git push")
			require.Equal(t, "main The Owner <owner@example.org> site", forge.Branches("site.git"))
			works(2, "git clone --recurse-submodules git@forge:site.git again && test -e again/lib/.git && ! cat ../../.ssh/key")

			d.answer = "/approve always"
			works(3, "cd site && git commit --allow-empty -m second && git push")
			works(3, "cd site && git commit --allow-empty -m third && sh -c 'git push'")
			works(4, "cd site && git commit --amend --allow-empty -m fourth && git push -f")
			require.Contains(t, d.questions[3], "FORCE-push main to git@forge:site.git")
			require.Contains(t, forge.Branches("site.git"), "fourth")
		})
	}
}

func visitWithCookies(t *testing.T, address string) string {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	response, err := (&http.Client{Jar: jar}).Get(address)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}
