package e2e

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// proxyTo is a reverse proxy with TLS, whose certificate the install trusts. mode says how it misbehaves.
func (in *install) proxyTo(gateway *atomic.Pointer[url.URL], mode *atomic.Value) *httptest.Server {
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(gateway.Load())
		r.SetXForwarded()
		switch mode.Load() {
		case "silent":
			r.Out.Header.Del("X-Forwarded-Proto")
		case "no sockets":
			r.Out.Header.Del("Upgrade")
		case "another site":
			r.Out.URL.Path = "/healthz"
		}
	}}
	server := httptest.NewTLSServer(proxy)
	in.t.Cleanup(server.Close)
	in.write("root.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	in.env = append(in.env, "SSL_CERT_FILE="+filepath.Join(in.home, "root.pem"))
	return server
}

// hear sends the owner's message, and returns the first reply that has some text.
func (in *install) hear(message, wanted string) (reply string) {
	in.t.Helper()
	before := len(in.telegram.Sent(owner))
	in.telegram.Say(owner, message)
	in.await(wanted+" after "+message, func() bool {
		news := faketelegram.Texts(in.telegram.Sent(owner)[before:])
		i := slices.IndexFunc(news, func(text string) bool { return strings.Contains(text, wanted) })
		if i >= 0 {
			reply = news[i]
		}
		return i >= 0
	})
	return reply
}

// obeySettings has the model call the tool with whatever follows "settings " in a message.
func (in *install) obeySettings() {
	in.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		if _, args, ok := strings.Cut(r.Last().Text, "settings {"); ok && r.Last().Role == llm.User {
			return fakemodel.Call("settings", "{"+args)
		}
		return fakemodel.Say("Finished.")
	})
}

func TestAnOwnerGetsAnAddressAndGivesASecretFromAPhone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux reads SSL_CERT_FILE")
	}
	in := newInstall(t, "")
	in.obeySettings()
	var target atomic.Pointer[url.URL]
	var mode atomic.Value
	proxy := in.proxyTo(&target, &mode)
	start := func() *process {
		p := in.gateway()
		at, err := url.Parse(p.url)
		require.NoError(t, err)
		target.Store(at)
		return p
	}
	gateway := start()
	require.Contains(t, in.run("address"), "tailscale serve --bg "+target.Load().Port())
	for fault, advice := range map[string]string{"silent": "send X-Forwarded-Proto", "no sockets": "WebSockets do not pass", "another site": "something other than this gateway"} {
		mode.Store(fault)
		require.Contains(t, in.fail("address", proxy.URL), advice)
		require.NotContains(t, in.read("chela.json"), "gateway")
	}
	in.hear(`settings {"action":"address","value":"`+proxy.URL+`"}`, "gateway.publicOrigin: not set →")
	in.hear("/approve", "Nothing was changed")
	mode.Store("")
	in.hear(`settings {"action":"address","value":"`+proxy.URL+`"}`, "May I")
	gateway.kill()
	gateway = start()
	in.hear("/approve", "The address leads to me")
	require.Contains(t, in.run("address"), "leads to this gateway")
	in.hear("/dashboard", proxy.URL+"/#code=")
	require.Contains(t, in.run("dashboard", "--no-open", "--local"), gateway.url)

	in.hear(`settings {"action":"set","name":"channels.telegram.botToken"}`, "May I")
	in.hear("/approve", "Send me")
	link := regexp.MustCompile(`https://\S+`).FindString(in.hear("1:a-mistyped-token", "Send me"))
	require.Empty(t, in.read(".env"), "a token that Telegram refuses is not kept")
	gateway.kill()
	start()
	response, err := proxy.Client().PostForm(link, url.Values{"secret": {faketelegram.Token}})
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	in.await("the token to be saved", func() bool {
		return strings.Contains(in.read("chela.json"), "${SETTING_CHANNELS_TELEGRAM_BOTTOKEN_SECRET}")
	})
	require.Contains(t, in.read(".env"), faketelegram.Token)
	require.NotContains(t, in.read("logs/chela.log")+in.run("audit")+string(in.model.LastRequest().Body), "a-mistyped-token")
	require.Contains(t, in.run("address", "--off"), "no public address")
}

func TestTheTerminalTakesASecretUnseen(t *testing.T) {
	in := newInstall(t, "")
	in.obeySettings()
	const typed = "correct horse battery"
	term := in.terminal()
	for _, keys := range []string{"\x03", typed + "\r"} {
		term.answer("> ", `settings {"action":"set","name":"hooks.token"}`+"\r")
		term.answer("[n]o: ", "y\r")
		term.answer("Secret (hidden): ", keys)
	}
	require.NotContains(t, term.expect("It is in force"), typed)
	term.answer("Finished.", "")
	require.Contains(t, in.read(".env"), typed)
	require.NotContains(t, in.read("chat.history")+in.read("chat.log")+string(in.model.LastRequest().Body), typed)
}
