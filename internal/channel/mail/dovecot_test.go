package mail

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"html"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/mailtest"
	"github.com/chela-agent/chela/internal/testkit/services"
)

const person = "ana@example.test"

func connect(t *testing.T, box *mailtest.Box, state chat.State) *Box {
	b, err := New(Options{
		Address: box.Address, Password: mailtest.Password, IMAP: box.IMAP, SMTP: box.SMTP, AuthServer: mailtest.AuthServer,
		Dial: (&net.Dialer{}).DialContext, Roots: box.Roots, State: state, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	require.NoError(t, err)
	return b
}

func driver(t *testing.T, dovecot *services.Server) channeltest.Driver {
	box, tag := mailtest.New(t, dovecot), regexp.MustCompile(`<[^>]*>`)
	return channeltest.Driver{
		Person: person, Has: channeltest.Quotes | channeltest.Bots | channeltest.Files | channeltest.Backlog,
		Connect: func(state chat.State) chat.Channel { return connect(t, box, state) },
		Break:   func() { dovecot.Crash(); dovecot.Up() },
		Post: func(p channeltest.Post) {
			raw := box.Genuine(person) + "Message-ID: <" + rand.Text() + "@example.test>\n"
			if p.Bot {
				raw += "Auto-Submitted: auto-replied\n"
			}
			body := "Content-Type: text/plain; charset=utf-8\n\n" + p.Text
			if p.Quote != "" {
				body += "\n\nOn 1 May 2026, Ana wrote:\n> " + p.Quote
			}
			if p.File != nil {
				body = fmt.Sprintf("Content-Type: multipart/mixed; boundary=b\n\n--b\n%s\n--b\nContent-Type: %s; name=%s\nContent-Transfer-Encoding: base64\n\n%s\n--b--",
					body, p.File.MIME, p.File.Name, base64.StdEncoding.EncodeToString(p.File.Data))
			}
			box.Deliver(raw + body + "\n")
		},
		Seen: func(at chat.Address) (all []channeltest.Seen) {
			for _, m := range box.Sent() {
				require.Equal(t, at.Chat, m.To)
				all = append(all, channeltest.Seen{Text: html.UnescapeString(tag.ReplaceAllString(strings.ReplaceAll(m.HTML, "<br>", "\n"), "")), File: m.File})
			}
			return all
		},
	}
}

func TestWithDovecot(t *testing.T) {
	dovecot := services.Start(t, "dovecot")
	t.Run("conformance", func(t *testing.T) {
		channeltest.Run(t, func(t *testing.T) channeltest.Driver { return driver(t, dovecot) })
	})
	t.Run("a thread holds, also after the server has renumbered", func(t *testing.T) {
		box, state := mailtest.New(t, dovecot), &channel.MemoryState{}
		b := connect(t, box, state)
		require.NoError(t, b.save("cursor "+box.Address, cursor{Validity: 1, UID: 900, At: time.Now()}))
		box.Deliver(box.Genuine(person) + "Message-ID: <one@example.test>\nReply-To: other@example.test\nSubject: =?utf-8?q?Ol=C3=A1=0D=0ABcc:_x@example.test?=\n\nfirst\n")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		messages := make(chan chat.Message)
		go func() {
			defer close(messages)
			_ = b.Listen(ctx, func(_ context.Context, m chat.Message) error { messages <- m; return nil })
		}()
		defer func() { cancel(); <-messages }()
		first := <-messages
		chunk := b.Split(".\nreply")[0]
		chunk.Key = digest("key")
		_, err := b.Send(ctx, first.Address, chunk)
		require.NoError(t, err)
		sent := box.Sent()[0]
		subject, _ := sent.Subject()
		require.Equal(t, []string{person, "Re: Olá Bcc: x@example.test", "<one@example.test>", "auto-replied", "", ".\nreply"},
			[]string{sent.To, subject, sent.Get("In-Reply-To"), sent.Get("Auto-Submitted"), sent.Get("Bcc"), sent.Plain})
		box.Deliver(box.Genuine(person) + "In-Reply-To: " + sent.Get("Message-ID") + "\nSubject: Re: Hi\n\nsecond\n")
		second := <-messages
		require.Equal(t, []any{first.Address, "second"}, []any{second.Address, second.Text})
	})
	t.Run("failures say what to do", func(t *testing.T) {
		box := mailtest.New(t, dovecot)
		b, chunk := connect(t, box, &channel.MemoryState{}), chat.Chunk{Plain: "hi", Key: "k"}
		_, err := b.Send(t.Context(), chat.Address{Chat: "nobody@example.test"}, chunk)
		require.ErrorAs(t, err, new(*chat.PermanentError))
		_, err = b.Send(t.Context(), chat.Address{Chat: "busy@example.test"}, chunk)
		require.ErrorAs(t, err, new(*chat.RetryError))
		box.Deliver("Authentication-Results: mx.other.test; none\n\n")
		found, err := b.Check(t.Context())
		require.NoError(t, err)
		require.Contains(t, found.Problems[0], `checked by "mx.other.test"`)
		b.Password = "wrong"
		_, err = b.Check(t.Context())
		require.ErrorContains(t, err, "check username and password")
		_, err = b.Send(t.Context(), chat.Address{Chat: person}, chunk)
		require.ErrorAs(t, err, new(*chat.RetryError))
		b.Roots = nil
		_, err = b.Check(t.Context())
		require.ErrorContains(t, err, "certificate")
	})
}
