//go:build unix

package e2e

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/extend/whatsapp"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/crabline"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/fakewhatsapp"
	"github.com/chela-agent/chela/internal/testkit/need"
)

const (
	anaPhone, strangerPhone = "15551234567@s.whatsapp.net", "15559876543@s.whatsapp.net"
	familyGroup             = "120363001234567890@g.us"
)

// A whatsApp is the real Baileys, as `chela channels add` fetches it, between the real binary and
// Crabline. testdata/whatsapp/phone.mjs plays what Crabline lacks.
type whatsApp struct {
	*install
	server   *crabline.Server
	scan     func()
	uploaded atomic.Int64
}

func newWhatsApp(t *testing.T) *whatsApp {
	need.RealServer(t)
	w := &whatsApp{install: newInstall(t, ""), server: crabline.Start(t, "whatsapp")}
	scanned := make(chan struct{})
	w.scan = sync.OnceFunc(func() { close(scanned) })
	phoneURL := serve(t, http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/scan" {
			select {
			case <-scanned:
			case <-r.Context().Done():
			}
			return
		}
		size, _ := io.Copy(io.Discard, r.Body)
		w.uploaded.Store(size)
		fmt.Fprint(answer, `{"direct_path":"/v/uploaded"}`)
	}))
	phone, err := filepath.Abs("testdata/whatsapp/phone.mjs")
	require.NoError(t, err)
	node := filepath.Join(t.TempDir(), "node")
	require.NoError(t, os.WriteFile(node, fmt.Appendf(nil, "#!/bin/sh\nBAILEYS='%s/node_modules/baileys' PHONE_URL=%s exec '%s' --import '%s' \"$@\"\n",
		whatsapp.ProgramDir(w.home), phoneURL, need.Program(t, "node"), phone), 0o700))
	w.write("whatsapp.json", fmt.Sprintf(`{ %s channels: { whatsapp: { webSocketUrl: %q, node: %q, groups: { %q: {} } } } }`,
		withVision, w.server.Endpoints.BaileysWebSocketURL, node, familyGroup))
	w.write("chela.json", `{ $include: ["base.json", "whatsapp.json"] }`)
	return w
}

// link runs `chela channels add`, scans its code, and returns what it has said.
func (w *whatsApp) link(answers string) string {
	cmd := w.command("channels", "add", "whatsapp")
	// npm is to use this machine's settings and cache.
	cmd.Env, cmd.Stdin = append(os.Environ(), "CHELA_HOME="+w.home), strings.NewReader(answers)
	output, err := cmd.StderrPipe()
	require.NoError(w.t, err)
	require.NoError(w.t, cmd.Start())
	var said strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), "█▀▀▀▀▀█") {
			w.scan()
		}
	}
	require.NoError(w.t, cmd.Wait(), said.String())
	return said.String()
}

// say has Crabline deliver a text as it is, and reports whether it keeps that for a device that is away.
func (w *whatsApp) say(from, text string) (queued bool) {
	return strings.Contains(string(w.server.Inject(map[string]string{"chatJid": from, "senderJid": from, "text": text})), `"queued"`)
}

// encrypt has the phone send a message in Signal's encryption. With die, the plugin is killed as it acknowledges it.
func (w *whatsApp) encrypt(attrs, content string, die bool) {
	w.say(anaPhone, fmt.Sprintf(`{"attrs":{%s},"content":%s,"die":%t}`, attrs, content, die))
}

// texts returns what Crabline has decrypted of the bot's messages to a person, who has the same digits in both of their ids.
func (w *whatsApp) texts(jid string) (texts []string) {
	digits, _, _ := strings.Cut(jid, "@")
	for _, event := range w.server.Events() {
		var m struct {
			Key     struct{ RemoteJID string }
			Message struct{ Conversation string }
		}
		if event.Accepted && json.Unmarshal(event.Body, &m) == nil && strings.HasPrefix(m.Key.RemoteJID, digits+"@") {
			texts = append(texts, m.Message.Conversation)
		}
	}
	return texts
}

func (w *whatsApp) awaitText(jid, part string) (text string) {
	w.t.Helper()
	w.await(part, func() bool {
		texts := w.texts(jid)
		i := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(text, part) })
		if i >= 0 {
			text = texts[i]
		}
		return i >= 0
	})
	return text
}

// stanzas counts those from the bot that have a tag and an attribute's value.
func (w *whatsApp) stanzas(tag, attribute, value string) (n int) {
	for _, event := range w.server.Events() {
		var stanza struct {
			Tag   string
			Attrs map[string]string
		}
		if !event.Accepted && json.Unmarshal(event.Body, &stanza) == nil && stanza.Tag == tag && stanza.Attrs[attribute] == value {
			n++
		}
	}
	return n
}

func TestWhatsAppHoldsAConversationThroughKills(t *testing.T) {
	w := newWhatsApp(t)
	said := w.link("n\n+1 555 123 4567\n")
	require.Equal(t, 1, strings.Count(said, "unofficial"), said)
	require.Contains(t, said, "Connected, as +15550000000.")
	require.NotContains(t, w.link(""), "unofficial")
	picture := noise(t, 40)
	w.write("workspace/chart.png", string(picture))
	w.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		switch last := r.Last(); {
		case last.Role == llm.Tool:
			return fakemodel.Say("The tool says: " + last.Text)
		case len(last.Images) > 0:
			return fakemodel.Say("I see **one** picture.\nMEDIA:chart.png")
		case strings.HasSuffix(last.Text, "elevate"):
			return fakemodel.Call("exec", `{"command":"echo ran-$((6*7))","elevated":true}`)
		case strings.HasSuffix(last.Text, "keys"):
			return fakemodel.Call("read", fmt.Sprintf(`{"path":%q}`, filepath.Join(w.home, "whatsapp/accounts/default/keys/creds.json")))
		}
		return fakemodel.Echo(r)
	})
	gateway := w.gateway()
	w.say(anaPhone, "hello")
	w.awaitText(anaPhone, "echo: hello")
	w.say(strangerPhone, "who is this?")
	w.awaitText(strangerPhone, "pairing")
	w.await("the blue ticks", func() bool { return w.stanzas("receipt", "type", "read") > 0 })

	// Crabline has its own keys for Ana's phone, so this is another device of hers, which writes by its LID.
	const byLID = `"from":"15551234567:7@lid","sender_pn":"` + anaPhone + `"`
	w.encrypt(byLID, `{"imageMessage":{`+fakewhatsapp.Host(t, "Image", picture)+`,"mimetype":"image/png","caption":"look"}}`, false)
	w.awaitText(anaPhone, "I see *one* picture.")
	w.await("the picture", func() bool { return w.stanzas("message", "type", "media") == 1 })
	require.EqualValues(t, len(picture)/16*16+16+10, w.uploaded.Load())

	w.server.Inject(map[string]any{"chatJid": anaPhone, "senderJid": anaPhone, "audio": map[string]any{
		"contentBase64": base64.StdEncoding.EncodeToString([]byte("OggS, as Crabline encrypts it")), "mimeType": "audio/ogg; codecs=opus", "ptt": true,
	}})
	w.await("the voice note", func() bool {
		files, _ := filepath.Glob(filepath.Join(w.workspace, "media/inbound/*"))
		return slices.ContainsFunc(files, func(file string) bool {
			data, _ := os.ReadFile(file)
			return string(data) == "OggS, as Crabline encrypts it"
		})
	})

	w.say(anaPhone, "elevate")
	approve := regexp.MustCompile(`/approve \w+`).FindString(w.awaitText(anaPhone, "/approve"))
	gateway.kill()
	// Unlike WhatsApp, Crabline waits for no acknowledgement, and so loses what it writes to a dying plugin.
	w.await("the connection to end", func() bool { return w.say(anaPhone, `{"ignore":true}`) })
	w.say(anaPhone, approve)
	w.gateway()
	w.awaitText(anaPhone, "The tool says: ran-42")

	// WhatsApp would never send this one again.
	w.encrypt(byLID, fakewhatsapp.Text("acknowledged, and then killed"), true)
	w.awaitText(anaPhone, "echo: acknowledged, and then killed")
	require.Contains(t, w.run("status", "--json"), "process has ended")

	w.say(anaPhone, "keys")
	w.await("the refusal", func() bool { return strings.Contains(w.model.LastRequest().Last().Text, "creds.json") })
	require.NotContains(t, w.model.LastRequest().Last().Text, "noiseKey")
	require.Contains(t, w.read("whatsapp/accounts/default/keys/creds.json"), "noiseKey")

	w.encrypt(`"from":"`+familyGroup+`","participant":"15551234567:8@lid"`,
		`{"extendedTextMessage":{"text":"@15550000000 in the group","contextInfo":{"mentionedJid":["15550000000@lid"]}}}`, false)
	w.await("the reply to the group", func() bool { return w.stanzas("message", "to", familyGroup) > 0 })
	require.Contains(t, w.model.LastRequest().Last().Text, "in the group")

	w.say(anaPhone, `{"logout":true}`)
	w.await("the notice", func() bool { return len(w.telegram.Sent(owner)) > 0 })
	require.Contains(t, w.replies(owner, 1)[0], "The channel whatsapp has stopped: WhatsApp has logged this device out")
	// The gateway takes up a new link by itself.
	w.link("n\n")
	w.say(anaPhone, "back again")
	w.await("a message after the new link", func() bool { return strings.Contains(w.model.LastRequest().Last().Text, "back again") })
}

func TestWhatsAppOnTheOwnersNumberAnswersNobodyElse(t *testing.T) {
	w := newWhatsApp(t)
	w.link("\n")
	w.gateway()
	const me = `"from":"15550000000:9@lid","recipient":`
	w.say(strangerPhone, "dinner tonight?")
	w.encrypt(`"from":"15551234567:7@s.whatsapp.net"`, fakewhatsapp.Text("call me"), false)
	w.encrypt(me+`"15551234567@lid"`, `{"deviceSentMessage":{"message":{"conversation":"I will"}}}`, false)
	w.encrypt(me+`"867051314767696@bot"`, `{"deviceSentMessage":{"message":{"conversation":"a question for Meta AI"}}}`, false)
	w.encrypt(me+`"15550000000@lid"`, `{"deviceSentMessage":{"message":{"conversation":"note to self"}}}`, false)
	require.Equal(t, "[Chela] echo: note to self", w.awaitText(w.server.SelfJID, "echo"))
	require.Len(t, w.model.Requests(), 1)
	require.Empty(t, slices.Concat(w.texts(anaPhone), w.texts(strangerPhone)))
	require.Zero(t, w.stanzas("receipt", "type", "read")+w.stanzas("presence", "type", "available"))
	require.NotContains(t, w.run("pairing", "list"), "1555")

	// A new name makes Baileys say that the device is online, which would silence the phone.
	w.encrypt(`"notify":"Renamed",`+me+`"15551234567@lid"`, fakewhatsapp.Text("and again"), false)
	w.await("the device to be offline again", func() bool { return w.stanzas("presence", "name", "Renamed") == 2 })

	require.Contains(t, w.run("channels", "logout", "whatsapp"), "is unlinked")
	require.Empty(t, w.read("whatsapp/accounts/default/keys/creds.json"))
}
