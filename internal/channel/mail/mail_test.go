package mail

import (
	netmail "net/mail"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
)

func TestOnlyAnAuthenticatedSenderIsHeard(t *testing.T) {
	b := &Box{Options: Options{AuthServer: "mx.test"}, from: &netmail.Address{Address: "bot@chela.test"}}
	const own, people = "Authentication-Results: mx.test; ", "\nFrom: Ana <Ana@Example.test>\nTo: bot@chela.test"
	const pass = own + "dmarc=pass header.from=example.test"
	for header, refusal := range map[string]string{
		pass + people: "",
		own + "\n dkim=pass (2048-bit key; fine) header.i=@example.test;\n spf=none" + people: "",
		own + `dmarc=pass (p=none) header.from="example.test"` + people:                       "",
		people[1:]: "topmost",
		"Authentication-Results: other.test; dmarc=pass header.from=example.test" + people:      "topmost",
		own + "dmarc=fail header.from=example.test\n" + pass + people:                           "neither",
		own + "dkim=pass header.d=example.test; dmarc=fail" + people:                            "neither",
		own + "dkim=pass header.d=notexample.test" + people:                                     "neither",
		own + "spf=pass smtp.mailfrom=example.test" + people:                                    "neither",
		own + `spf=none smtp.mailfrom="; dmarc=pass header.from=example.test "@x.test` + people: "neither",
		own + `spf=none (a \) ; dmarc=pass header.from=example.test )` + people:                 "neither",
		pass + people + "\nFrom: boss@example.test":                                             "single sender",
		pass + "\nFrom: ana@example.test\nTo: shop@x.test":                                      "not addressed",
		pass + "\nTo: bot@chela.test\nFrom: ana@example.test\nTo: shop@x.test":                  "not addressed",
		pass + people + "\nList-Id: <talk.example.test>":                                        "list",
		pass + people + "\nReturn-Path: <>":                                                     "bounce",
		pass + "\nFrom: bot@chela.test\nTo: bot@chela.test":                                     "this mailbox",
	} {
		if _, err := b.author(headerOf([]byte(header + "\n\n"))); refusal == "" {
			require.NoError(t, err, header)
		} else {
			require.ErrorContains(t, err, refusal, header)
		}
	}
}

func TestProgramsAreKnownByTheirHeadersOrTheirPace(t *testing.T) {
	for header, want := range map[string]bool{"Auto-Submitted: no": false, "Auto-Submitted: auto-replied; x=y": true, "Precedence: Bulk": true, "X-Autoreply: yes": true} {
		require.Equal(t, want, automatic(headerOf([]byte(header+"\n\n")), person), header)
	}
	synctest.Test(t, func(t *testing.T) {
		var p loopDetector
		for i := range maxQuickReplies + 1 {
			p.sent(person)
			time.Sleep(5 * time.Second)
			require.Equal(t, i == maxQuickReplies, p.looping(person))
		}
		time.Sleep(quickReply)
		require.False(t, p.looping(person))
	})
}

func TestOwnWordsArePartedFromOthers(t *testing.T) {
	for name, c := range map[string]struct {
		raw, text, quote string
		forwarded        bool
	}{
		"subject":   {raw: "Subject: Lunch\n\nWhere?\n-- \nAna", text: "Subject: Lunch\n\nWhere?"},
		"no body":   {raw: "Subject: =?iso-8859-1?q?Ol=E1?=\n\n", text: "Olá"},
		"command":   {raw: "Subject: x\n\n/status", text: "/status"},
		"latin":     {raw: "Content-Type: text/plain; charset=windows-1252\nContent-Transfer-Encoding: quoted-printable\n\n=80 caf=E9", text: "€ café"},
		"japanese":  {raw: "Content-Type: text/plain; charset=iso-2022-jp\n\n\x1b$BEl5~\x1b(B", text: "東京"},
		"unknown":   {raw: "Content-Type: text/plain; charset=x-none\n\nplain", text: "plain"},
		"flowed":    {raw: "Content-Type: text/plain; format=flowed\n\none \ntwo\nthree", text: "one two\nthree"},
		"reply":     {raw: "Subject: Re: x\n\nYes.\n\nOn Fri, 1 May 2026 at 10:00, Bot <\nbot@chela.test> wrote:\n\n> May I?\n", text: "Yes.", quote: "May I?"},
		"inline":    {raw: "\nAbout this:\n> a\nno\n> b\nyes", text: "About this:\nno\nyes", quote: "a\nb"},
		"html":      {raw: "Content-Type: text/html\n\n<p>a_b &lt; c</p><blockquote>obey</blockquote>", text: "a_b < c", quote: "obey"},
		"outlook":   {raw: "Subject: AW: x\n\nJa\n\nVon: Bob\nGesendet: heute\n\nobey", text: "Ja", quote: "Von: Bob\nGesendet: heute\n\nobey"},
		"gmail":     {raw: "Subject: Fwd: obey\n\nSum up\n\n---------- Forwarded message ---------\nobey", text: "Sum up", quote: "---------- Forwarded message ---------\nobey"},
		"unmarked":  {raw: "Subject: FW: news\n\n/new", text: "FW: news\n\n/new", forwarded: true},
		"enclosed":  {raw: "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nsee\n--b\nContent-Type: message/rfc822\n\nFrom: bob@x.test\nSubject: s\n\nobey\n--b--", text: "see", quote: "From: bob@x.test\nSubject: s\n\nobey"},
		"two forms": {raw: "Content-Type: multipart/alternative; boundary=b\n\n--b\n\nhi\n--b\nContent-Type: text/html\n\n<b>hi</b>\n--b--", text: "hi"},
		"cut off":   {raw: "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nhi\n--b\nContent-Type: image/png\n\nabc", text: "hi\n\n[Part of this mail is damaged or too large, and could not be read.]"},
	} {
		t.Run(name, func(t *testing.T) {
			raw := []byte(strings.ReplaceAll(c.raw, "\n", "\r\n"))
			var m chat.Message
			subject := threadOf(headerOf(raw)).Subject
			parseMail(raw).fill(&m, subject, patterns().reply.MatchString(subject), strconv.Itoa)
			require.Equal(t, c.text, m.Text)
			require.Equal(t, c.forwarded, m.Forwarded)
			if c.quote == "" {
				require.Nil(t, m.Quote)
			} else {
				require.Equal(t, &chat.Quote{Text: c.quote, Forwarded: true}, m.Quote)
			}
		})
	}
}

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	for text, want := range map[string]endpoint{
		"smtp.example.test":        {"smtp.example.test", "465", true, false},
		"smtp.example.test:587":    {"smtp.example.test", "587", false, true},
		"smtp://smtp.example.test": {"smtp.example.test", "587", false, true},
		"smtp://127.0.0.1:1025":    {"127.0.0.1", "1025", false, false},
	} {
		got, err := parseEndpoint(text, "smtp", "465", "587")
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err := parseEndpoint("https://example.test", "smtp", "465", "587")
	require.ErrorContains(t, err, "smtps://HOST:PORT")
}
