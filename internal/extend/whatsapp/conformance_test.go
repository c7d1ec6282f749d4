package whatsapp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/channeltest"
	"github.com/chela-agent/chela/internal/testkit/fakewhatsapp"
)

func TestWhatsAppPassesTheSuite(t *testing.T) {
	t.Parallel()
	linked := newAccount(t, false).scan()
	channeltest.Run(t, func(t *testing.T) channeltest.Driver {
		t.Parallel()
		a := newAccount(t, false)
		accounts := filepath.Join("whatsapp", "accounts")
		require.NoError(t, os.CopyFS(filepath.Join(a.link.Home, accounts), os.DirFS(filepath.Join(linked.link.Home, accounts))))
		p := &phone{account: a, posts: map[string]string{}}
		return channeltest.Driver{
			Person: ana, VoiceMessages: true, Post: p.post, Seen: p.seen, Reactions: p.reactions, Break: func() { a.Close(428) },
			Has:     channeltest.Groups | channeltest.Quotes | channeltest.Edits | channeltest.Files | channeltest.Backlog | channeltest.Quoting,
			Connect: func(chat.State) chat.Channel { return a.device() },
		}
	})
}

// A phone is Ana's. It writes by her LID, as phones now do.
type phone struct {
	*account
	// posts has the id of each, by its text.
	posts map[string]string
}

func quoted(text string) []byte {
	data, _ := json.Marshal(text) // A string can always be written.
	return data
}

func (p *phone) post(post channeltest.Post) {
	attrs, content := fakewhatsapp.Attrs{"from": anaLID, "sender_pn": anaPhone}, fakewhatsapp.Text(post.Text)
	if post.Group {
		attrs = fakewhatsapp.Attrs{"from": family, "participant": anaLID, "participant_pn": anaPhone}
	}
	switch {
	case post.Mention:
		content = fmt.Sprintf(`{"extendedTextMessage":{"text":%s,"contextInfo":{"mentionedJid":[%q]}}}`, quoted("@90000000000 "+post.Text), fakewhatsapp.LID)
	case post.Quote != "":
		content = fmt.Sprintf(`{"extendedTextMessage":{"text":%s,"contextInfo":{"stanzaId":%q,"participant":%q,"quotedMessage":%s}}}`,
			quoted(post.Text), p.posts[post.Quote], anaLID, fakewhatsapp.Text(post.Quote))
	case post.Edit != "":
		content = fmt.Sprintf(`{"editedMessage":{"message":{"protocolMessage":{"key":{"id":%q},"type":14,"editedMessage":%s}}}}`, p.posts[post.Edit], content)
	case post.File != nil:
		content = fmt.Sprintf(`{"documentWithCaptionMessage":{"message":{"documentMessage":{%s,"caption":%s,"fileName":%q,"mimetype":%q}}}}`,
			fakewhatsapp.Host(p, "Document", post.File.Data), quoted(post.Text), post.File.Name, post.File.MIME)
	}
	p.posts[post.Text] = p.Post(attrs, content)
}

func (p *phone) seen(at chat.Address) (seen []channeltest.Seen) {
	var ids []string
	for _, m := range p.Record().Sent {
		switch {
		case m.React != nil, m.JID != at.Chat && (at.Chat != ana || m.JID != anaPhone && m.JID != anaLID):
		case m.Edit != nil:
			seen[slices.Index(ids, m.Edit.ID)].Text = shown(m.Text)
		case m.Delete != nil:
			i := slices.Index(ids, m.Delete.ID)
			seen, ids = slices.Delete(seen, i, i+1), slices.Delete(ids, i, i+1)
		default:
			one := channeltest.Seen{Text: shown(m.Text)}
			if m.Quoted != nil && m.Quoted.ID == p.posts[m.QuotedText] && !m.Quoted.FromMe {
				one.Quote = m.QuotedText
			}
			if m.Data != nil {
				one.File = &chat.File{Name: m.FileName, MIME: m.MIMEType, Data: m.Data, VoiceMs: m.Seconds * 1000}
			}
			seen, ids = append(seen, one), append(ids, m.ID)
		}
	}
	return seen
}

func (p *phone) reactions(post string) (emojis []string) {
	for _, m := range p.Record().Sent {
		if m.React != nil && m.React.Key == (fakewhatsapp.Key{ID: p.posts[post], RemoteJID: anaLID}) {
			emojis = strings.Fields(m.React.Text)
		}
	}
	return emojis
}

var (
	code     = regexp.MustCompile("(?s)```(.+?)```|`([^`\n]+)`")
	quoteBar = regexp.MustCompile(`(?m)^> `)
	styles   = []*regexp.Regexp{style(`\*`), style(`_`), style(`~`)}
)

// style matches marks around words of one line, with a border of a word outside each.
func style(mark string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\pL\pN\x{ad}])` + mark + `([^\s` + mark + `](?:[^\n` + mark + `]*[^\s` + mark + `])?)` + mark + `($|[^\pL\pN])`)
}

// shown returns a text as a phone shows it.
func shown(markup string) string {
	var verbatim []string
	text := code.ReplaceAllStringFunc(markup, func(found string) string {
		verbatim = append(verbatim, strings.Trim(found, "`"))
		return "\x00"
	})
	text = quoteBar.ReplaceAllString(text, "")
	for _, s := range slices.Concat(styles, styles) {
		text = s.ReplaceAllString(text, "$1$2$3")
	}
	for _, kept := range verbatim {
		text = strings.Replace(text, "\x00", kept, 1)
	}
	return strings.NewReplacer("\u00ad", "", "\u200b", "").Replace(text)
}
