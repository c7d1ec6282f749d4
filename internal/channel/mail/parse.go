package mail

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"html"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/emersion/go-message"
	_ "github.com/emersion/go-message/charset" // This registers the charsets other than UTF-8.
	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-message/textproto"

	"github.com/chela-agent/chela/internal/chat"
)

const maxDepth = 10

// A parsedMail is what a mail holds.
type parsedMail struct {
	text string
	// attachedText is the text of mails that are attached to it.
	attachedText string
	files        []chat.File
	// damaged says that some of it could not be read.
	damaged bool
}

func headerOf(raw []byte) *mail.Header {
	h, _ := textproto.ReadHeader(bufio.NewReader(bytes.NewReader(raw))) // A mail whose headers cannot be read is not trusted.
	return &mail.Header{Header: message.Header{Header: h}}
}

func parseMail(raw []byte) (l parsedMail) {
	entity, _ := message.Read(bytes.NewReader(raw)) // With an unknown charset, the bytes stay as they are.
	l.text = l.read(entity, 0)
	return l
}

// read returns a part's text, and keeps the rest.
func (l *parsedMail) read(e *message.Entity, depth int) string {
	if e == nil || depth > maxDepth {
		l.damaged = true
		return ""
	}
	kind, params, _ := e.Header.ContentType()
	if parts := e.MultipartReader(); parts != nil {
		return l.readParts(parts, kind == "multipart/alternative", depth)
	}
	if kind == "message/rfc822" {
		if inner, _ := message.Read(e.Body); inner != nil {
			from, _ := inner.Header.Text("From")
			subject, _ := inner.Header.Text("Subject")
			text := l.read(inner, depth+1)
			l.attachedText += "\n\nFrom: " + from + "\nSubject: " + subject + "\n\n" + text
			return ""
		}
	}
	data, err := io.ReadAll(e.Body)
	l.damaged = l.damaged || err != nil
	disposition, _, _ := e.Header.ContentDisposition()
	name, _ := (&mail.AttachmentHeader{Header: e.Header}).Filename()
	if name != "" || disposition == "attachment" || kind != "text/plain" && kind != "text/html" {
		if err == nil && !strings.HasSuffix(kind, "-signature") {
			l.files = append(l.files, chat.File{Name: name, MIME: kind, Data: data})
		}
		return ""
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(string(data), "\ufffd"), "\r\n", "\n")
	if kind == "text/html" {
		text, err = converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled),
			converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin())).ConvertString(text)
		text, l.damaged = html.UnescapeString(text), l.damaged || err != nil
	} else if strings.EqualFold(params["format"], "flowed") {
		text = unflow(text, strings.EqualFold(params["delsp"], "yes"))
	}
	return text
}

func (l *parsedMail) readParts(parts message.MultipartReader, alternatives bool, depth int) string {
	var texts []string
	for {
		part, err := parts.NextPart()
		if part == nil {
			l.damaged = l.damaged || !errors.Is(err, io.EOF)
			return strings.Join(texts, "\n")
		}
		if text := l.read(part, depth+1); strings.TrimSpace(text) != "" && (!alternatives || len(texts) == 0) {
			texts = append(texts, text)
		}
	}
}

// unflow joins the lines that the sender's program wrapped (RFC 3676). Quotes stay as they are.
func unflow(text string, deleteSpace bool) string {
	var out strings.Builder
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		soft := strings.HasSuffix(line, " ") && line != "-- " && line[0] != '>' && i+1 < len(lines) && !strings.HasPrefix(lines[i+1], ">")
		line = strings.TrimPrefix(line, " ")
		if !soft {
			line += "\n"
		} else if deleteSpace {
			line = strings.TrimSuffix(line, " ")
		}
		out.WriteString(line)
	}
	return out.String()
}

var patterns = sync.OnceValue(func() (p struct{ reply, forward, rest, attribution *regexp.Regexp }) {
	p.reply = regexp.MustCompile(`(?i)^\s*(re|aw|sv|antw|res|odp|回复|回覆)\s*[:：]`)
	p.forward = regexp.MustCompile(`(?i)^\s*\[?(fwd?|wg|tr|rv|enc|doorst|vb|vs|pd|转发|轉寄|転送)\s*[:：]`)
	// A rule with words in it, Outlook's bare rule, Apple's line, or a block of headers.
	p.rest = regexp.MustCompile(`(?mi)^(-{4,} ?[^-\s][^\n]*-{4,}\s*$|_{20,}\s*$|Begin forwarded message:|\**(From|Von|De|Van|Da|Från|Od|От|发件人|差出人) ?[:：].*\n+\**(Sent|Date|To|Subject|Gesendet|Datum|Envoyé|Enviad[oa]|Fecha|Verzonden|Inviato|Skickat|Wysłano|Отправлено|发送时间|送信日時) ?[:：])`)
	p.attribution = regexp.MustCompile(`(?m)(^(On|Am|Le|El|Em|Op|Il) [^\n]*\d[^\n]*\n?[^\n]*|^[^\n]*<[^\n ]+@[^\n ]+>[^\n]*):\s*\z`)
	return p
})

// splitQuoted parts what the sender wrote from what they quote or pass on, and drops their signature.
func splitQuoted(text string) (own, others string) {
	var rest string
	if at := patterns().rest.FindStringIndex(text); at != nil {
		text, rest = text[:at[0]], text[at[0]:]
	}
	var mine, quoted []string
	signed := false
	for line := range strings.SplitSeq(text, "\n") {
		if after, ok := strings.CutPrefix(line, ">"); ok {
			if len(quoted) == 0 {
				mine = []string{patterns().attribution.ReplaceAllString(strings.Join(mine, "\n"), "")}
			}
			quoted = append(quoted, strings.TrimPrefix(after, " "))
		} else if line == "-- " {
			signed = true
		} else if !signed {
			mine = append(mine, line)
		}
	}
	return strings.TrimSpace(strings.Join(mine, "\n")), strings.TrimSpace(strings.Join(quoted, "\n") + "\n\n" + rest)
}

// fill gives a message the words and files of a mail. ref names the file with an index.
func (l parsedMail) fill(m *chat.Message, subject string, isReply bool, ref func(int) string) {
	own, others := splitQuoted(l.text)
	forwarded := patterns().forward.MatchString(subject) || l.attachedText != ""
	others = strings.TrimSpace(others + l.attachedText)
	switch {
	case forwarded && others == "":
		// The forwarded text cannot be told from the sender's own.
		m.Forwarded, own = true, strings.TrimSpace(subject+"\n\n"+own)
	case forwarded || isReply || subject == "" || subject == own || strings.HasPrefix(own, "/"):
	case own == "":
		own = subject
	default:
		own = "Subject: " + subject + "\n\n" + own
	}
	if l.damaged {
		own += "\n\n[Part of this mail is damaged or too large, and could not be read.]"
	}
	var files []chat.Attachment
	for i, f := range l.files {
		files = append(files, chat.Attachment{Name: cmp.Or(f.Name, "attachment"), MIME: f.MIME, Size: int64(len(f.Data)), Ref: ref(i)})
	}
	m.Text, m.Attachments = own, files
	if others != "" {
		m.Quote = &chat.Quote{Text: others, Forwarded: true} // Nothing shows who wrote it.
		if forwarded {
			m.Attachments, m.Quote.Attachments = nil, files
		}
	}
}
