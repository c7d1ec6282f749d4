package whatsapp_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/fakewhatsapp"
)

type attrs = fakewhatsapp.Attrs

var (
	text    = fakewhatsapp.Text
	fromAna = attrs{"from": anaPhone}
	toSelf  = attrs{"from": fakewhatsapp.LID, "recipient": fakewhatsapp.LID}
)

func mentioning(words, jid string) string {
	return fmt.Sprintf(`{"extendedTextMessage":{"text":%q,"contextInfo":{"mentionedJid":[%q]}}}`, words, jid)
}

func TestOnTheOwnersNumberOnlyTheChatWithOneselfAndListedGroupsAreRead(t *testing.T) {
	t.Parallel()
	a := newAccount(t, true)
	a.config.SelfChatMode, a.config.Groups = nil, map[string]channel.Group{"*": {}, family: {}}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, log.Close()) })
	a.link.Log = slog.New(slog.NewTextHandler(log, nil))
	l := a.scan().listen()
	for _, private := range []attrs{
		fromAna,
		{"from": fakewhatsapp.LID, "recipient": anaLID, "sender_pn": fakewhatsapp.Phone},
		{"from": fakewhatsapp.LID, "recipient": "867051314767696@bot"},
		{"from": "15550000000@lid"},
		{"from": "120363009999999999@g.us", "participant": anaPhone},
		{"from": "120363008888888888@g.us", "participant": fakewhatsapp.LID},
		{"from": "status@broadcast", "participant": fakewhatsapp.LID},
	} {
		a.Post(private, mentioning("@chela private", fakewhatsapp.Phone))
	}
	a.Post(toSelf, `{"deviceSentMessage":{"message":{"conversation":"note to self"}}}`)
	m := l.next()
	require.Equal(t, []string{"note to self", fakewhatsapp.Number, fakewhatsapp.Number}, []string{m.Text, m.Sender.ID, m.Address.Chat})
	require.True(t, m.Deletable)
	logged, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Equal(t, []string{"120363008888888888@g.us"}, regexp.MustCompile(`\d+@\S+\b|private`).FindAllString(string(logged), -1))

	// The server gives the reply back, as from the owner.
	reply, err := l.Send(t.Context(), m.Address, l.Split("**Noted**")[0])
	require.NoError(t, err)
	require.Equal(t, "[Chela] *Noted*", a.Record().Sent[0].Text)

	inGroup := attrs{"from": family, "participant": anaPhone}
	a.Post(inGroup, mentioning("@15550000000 are you coming?", fakewhatsapp.Phone))
	m = l.next()
	require.Equal(t, "@15550000000 are you coming?", m.Text)
	require.False(t, m.Mentioned, "the owner was meant")
	a.Post(attrs{"from": family, "participant": fakewhatsapp.LID}, text("@Chela, what is on today?"))
	m = l.next()
	require.Equal(t, []string{"what is on today?", fakewhatsapp.Number, "Family"}, []string{m.Text, m.Sender.ID, m.Title})
	require.True(t, m.Mentioned)
	for id, own := range map[chat.MessageID]bool{reply: true, "3AOWNERS": false} {
		a.Post(inGroup, fmt.Sprintf(`{"extendedTextMessage":{"text":"why?","contextInfo":{"stanzaId":%q,"participant":%q}}}`, id, fakewhatsapp.LID))
		m = l.next()
		require.Equal(t, []bool{own, own}, []bool{m.Mentioned, m.Quote.Own})
		require.Equal(t, id, m.Quote.Handle)
	}
	_, err = l.Send(t.Context(), m.Address, l.Split("The end")[0])
	require.NoError(t, err)
	_, err = l.Send(t.Context(), chat.Address{Chat: ana}, l.Split("A notice")[0])
	require.ErrorContains(t, err, "writes only in your chat with yourself")
	require.Len(t, a.Record().Sent, 2)
	require.Empty(t, a.Record().Read)
	require.False(t, a.Record().Online, "the phone would give no notifications")
}

func TestANumberThatWasLinkedAsTheOwnersDoesNotAnswerAllBeforeItIsLinkedAsTheBots(t *testing.T) {
	t.Parallel()
	a := newAccount(t, true).scan()
	a.config.SelfChatMode = new(false)
	require.ErrorContains(t, a.listen().end(), "was linked as your own number")
	l := a.scan().listen()
	a.Post(toSelf, text("from the bot's phone"))
	id := a.Post(fromAna, text("hello"))
	require.Equal(t, "hello", l.next().Text)
	a.await("the blue ticks", func() bool { return strings.Join(a.Record().Read, " ") == id })
}

func TestANumberAndItsLIDAreOnePerson(t *testing.T) {
	t.Parallel()
	a := newAccount(t, false)
	a.link.Admits = func(user, _ string, _ bool) (bool, error) { return user == "70000000002@lid", nil }
	l := a.scan().listen()
	for _, c := range []struct {
		from attrs
		want string
	}{
		{attrs{"from": "15551234567:2@s.whatsapp.net"}, ana},
		{attrs{"from": anaLID, "sender_pn": anaPhone}, ana},
		{attrs{"from": "70000000001:4@lid"}, ana},
		{attrs{"from": family, "participant": anaLID}, ana},
		{attrs{"from": "1700000000@broadcast", "participant": anaPhone}, ana},
		// This one was let in before WhatsApp told their number.
		{attrs{"from": "70000000002@lid"}, "70000000002@lid"},
		{attrs{"from": "70000000002@lid", "sender_pn": "15557654321@s.whatsapp.net"}, "70000000002@lid"},
		{attrs{"from": "15557654321@s.whatsapp.net"}, "70000000002@lid"},
	} {
		a.Post(c.from, text("hi"))
		m := l.next()
		require.Equal(t, c.want, m.Sender.ID, c.from)
		require.True(t, m.Group || m.Address.Chat == c.want, c.from)
	}
}

func TestAKillAtAnyStepOfAMessageLosesNothing(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"decrypted", "keys stored", "acknowledged"} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			a := newAccount(t, false).scan()
			a.Close(428)
			a.PostAndKill(fromAna, text("keep this"), point)
			// Nothing is stored until the plugin is dead.
			require.Error(t, a.device().Listen(t.Context(), func(ctx context.Context, _ chat.Message) error {
				<-ctx.Done()
				return ctx.Err()
			}))
			l := a.listen()
			a.Post(fromAna, text("the next"))
			first := l.next()
			require.Equal(t, "keep this", first.Text)
			for m := l.next(); m.Text != "the next"; m = l.next() {
				require.Equal(t, first.ID, m.ID)
			}
		})
	}
}

func TestALogoutStopsTheAccountUntilItIsLinkedAgain(t *testing.T) {
	t.Parallel()
	a := newAccount(t, false)
	require.ErrorAs(t, a.listen().end(), new(*chat.PermanentError))
	a.link.Shared = true
	require.ErrorAs(t, a.listen().end(), new(chat.ElsewhereError))

	l, dir := a.scan().listen(), filepath.Join(a.link.Home, "whatsapp", "accounts")
	a.Post(fromAna, text("hello"))
	l.next()
	a.Close(440)
	require.ErrorContains(t, l.end(), "another program has connected")
	require.FileExists(t, filepath.Join(dir, "default", "keys", "creds.json"))
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, path)
		return nil
	}))

	a.Close(401)
	l = a.listen()
	require.ErrorAs(t, l.end(), new(*chat.PermanentError))
	require.EqualError(t, l.err, "WhatsApp has logged this device out. To connect again, run `chela channels add whatsapp`, or use the dashboard")
	require.NoDirExists(t, filepath.Join(dir, "default", "keys"))
	over, cancel := context.WithCancel(t.Context())
	cancel()
	require.Error(t, l.AwaitLink(over))
	a.scan()
	require.NoError(t, l.AwaitLink(over))
}

func TestUnlinkingTellsWhatsAppAndDeletesTheKeys(t *testing.T) {
	t.Parallel()
	for _, listening := range []bool{false, true} {
		a := newAccount(t, false).scan()
		device := a.device()
		if listening {
			l := a.listen()
			a.Post(fromAna, text("hello"))
			l.next()
			device = l.Device
		}
		told, err := device.Unlink(t.Context())
		require.NoError(t, err)
		require.Equal(t, []bool{true, false}, []bool{told, device.Linked()})
		a.await("the logout", func() bool { return a.Record().LoggedOut })
		_, err = os.Stat(filepath.Join(a.link.Home, "whatsapp", "accounts", "default", "keys"))
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestEachKindOfMessageIsReadOrNamed(t *testing.T) {
	t.Parallel()
	a := newAccount(t, false).scan()
	l := a.listen()
	for content, want := range map[string]chat.Message{
		`{"extendedTextMessage":{"text":"see e.test","title":"A page","contextInfo":{"isForwarded":true}}}`:           {Text: "see e.test", Embedded: "A page", Forwarded: true},
		`{"locationMessage":{"degreesLatitude":38.5,"degreesLongitude":-9}}`:                                          {Text: "[a location: 38.5, -9]", Position: &chat.Position{Latitude: 38.5, Longitude: -9}},
		`{"locationMessage":{"degreesLatitude":1,"degreesLongitude":2,"name":"Café"}}`:                                {Text: "[a location: 1, 2]", Embedded: "Café"},
		`{"contactMessage":{"displayName":"Rui","vcard":"BEGIN:VCARD\nPHOTO:AAAA\nitem1.TEL:+351 1\nEND:VCARD"}}`:     {Text: "[a contact]", Embedded: "Rui\nitem1.TEL:+351 1"},
		`{"pollCreationMessageV3":{"name":"When?","options":[{"optionName":"Now"},{"optionName":"Later"}]}}`:          {Text: "[a poll] When?\n- Now\n- Later"},
		`{"eventMessage":{"name":"Dinner"},"messageContextInfo":{}}`:                                                  {Unread: []string{"event"}},
		`{"ephemeralMessage":{"message":{"extendedTextMessage":{"text":"psst","contextInfo":{"expiration":86400}}}}}`: {Text: "psst"},
	} {
		a.Post(fromAna, `{"reactionMessage":{"text":"👍"}}`)
		a.Post(fromAna, `{"protocolMessage":{"key":{"id":"3A1"},"type":0}}`)
		a.Post(fromAna, content)
		m := l.next()
		require.Equal(t, want, chat.Message{Text: m.Text, Embedded: m.Embedded, Forwarded: m.Forwarded, Position: m.Position, Unread: append([]string(nil), m.Unread...)})
	}
	a.Post(fromAna, `{"audioMessage":{"ptt":true,"mimetype":"audio/ogg; codecs=opus","fileLength":"18446744073709551615","contextInfo":{"expiration":86400}}}`)
	m := l.next()
	require.Equal(t, []chat.Attachment{{MIME: "audio/ogg", Voice: true, Ref: m.Attachments[0].Ref}}, m.Attachments)

	require.NoError(t, l.Upload(t.Context(), m.Address, chat.File{Name: "a.png", MIME: "image/png", Data: []byte("PNG")}, ""))
	require.True(t, a.Record().Sent[0].Image)
	require.Equal(t, 86400, a.Record().Sent[0].Expiry, "a reply disappears as the chat's messages do")
}

func TestWhatWhatsAppWouldNotDoIsRefused(t *testing.T) {
	t.Parallel()
	a := newAccount(t, false).scan()
	chunk := chat.Chunk{Markup: "hi"}
	_, err := a.device().Send(t.Context(), chat.Address{Chat: ana}, chunk)
	require.ErrorAs(t, err, new(*chat.RetryError))
	l := a.listen()
	a.Post(fromAna, text("hello"))
	m := l.next()
	a.Refuse("429")
	_, err = l.Send(t.Context(), m.Address, chunk)
	require.ErrorAs(t, err, new(*chat.RetryError))

	a.Refuse("463")
	_, unasked := l.Send(t.Context(), m.Address, chunk)
	_, nowhere := l.Send(t.Context(), chat.Address{Chat: "status@broadcast"}, chunk)
	start := "3EB060000000" + strings.Repeat("A", 16)
	old := chat.MessageID(start + fmt.Sprintf("%X", sha256.Sum256([]byte("chela "+start)))[:12])
	for want, err := range map[string]error{
		"have the person write first": unasked,
		"is no chat on WhatsApp":      nowhere,
		"is one emoji":                l.React(t.Context(), m.Address, m.Handle, "yes", false),
		"only edit its own":           l.Edit(t.Context(), m.Address, m.Handle, chunk),
		"what others have written":    l.Delete(t.Context(), m.Address, m.Handle),
		"for 15 minutes only":         l.Edit(t.Context(), m.Address, old, chunk),
		"for two days only":           l.Delete(t.Context(), m.Address, old),
	} {
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(*chat.PermanentError))
	}
	require.Empty(t, a.Record().Sent)
	_, previews := chat.As[chat.Previewer](l.Device)
	require.False(t, previews)
}

func TestAnOddMessageHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	a := newAccount(t, false).scan()
	l := a.listen()
	for _, content := range []string{
		`{"conversation":"half of a pair: \ud83d"}`,
		`{"locationMessage":{"degreesLatitude":1e999,"degreesLongitude":0}}`,
		`{"extendedTextMessage":{"text":"why?","contextInfo":{"stanzaId":"3A1"}}}`,
		`{"extendedTextMessage":{"text":"why?","contextInfo":{"stanzaId":"3A1","participant":"x@lid"}}}`,
	} {
		id := a.Post(fromAna, content)
		require.Contains(t, l.next().ID, id, content)
	}
}
