package channeltest

import (
	"io"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
)

func receiving() []testCase {
	return []testCase{
		{"credentials pass the check", 0, func(r *harness) {
			found, err := capability[chat.Checker](r).Check(r.Context())
			require.NoError(r, err)
			require.NotEmpty(r, found.Name)
		}},
		{"a direct message arrives as written", 0, func(r *harness) {
			const text = "a < b & \"c\" 東京 👨‍👩‍👧\nsecond line"
			m := r.post(Post{Text: text})
			require.Equal(r, text, m.Text)
			require.Equal(r, []string{r.Person, r.Person}, []string{m.Sender.ID, m.Address.Chat})
			require.False(r, m.Group || m.Bot || m.Edited)
			require.NotEqual(r, r.message(&r.taken, "hello").ID, m.ID)
			require.WithinDuration(r, time.Now(), m.Time, time.Minute)
		}},
		{"the bot's own messages do not come back", 0, func(r *harness) {
			r.send(r.direct, "my own words")
			r.post(Post{Text: "afterwards"})
			_, echoed := r.find(&r.offered, "my own words")
			require.False(r, echoed)
		}},
		{"a message that was not stored comes again after a restart", Backlog, func(r *harness) {
			r.locked(func() { r.refusing = true })
			r.Post(Post{Text: "keep this"})
			first := r.message(&r.offered, "keep this")
			r.stop()
			r.locked(func() { r.refusing = false })
			r.start()
			require.Equal(r, first.ID, r.message(&r.taken, "keep this").ID)
		}},
		{"what was sent while the bot was down arrives", Backlog, func(r *harness) {
			r.stop()
			r.Post(Post{Text: "missed one"})
			r.Post(Post{Text: "missed two"})
			r.start()
			require.NotEqual(r, r.message(&r.taken, "missed one").ID, r.message(&r.taken, "missed two").ID)
		}},
		{"a broken connection loses nothing", Backlog, func(r *harness) {
			if r.Break == nil {
				r.Skip("the driver cannot break the connection")
			}
			r.Break()
			require.Equal(r, r.Person, r.post(Post{Text: "still there?"}).Sender.ID)
		}},
		{"a group message says whether it mentions the bot", Groups, func(r *harness) {
			aside, asked := r.post(Post{Group: true, Text: "just chatting"}), r.post(Post{Group: true, Mention: true, Text: "/status now"})
			require.True(r, aside.Group && asked.Group)
			require.Equal(r, []bool{false, true}, []bool{aside.Mentioned, asked.Mentioned})
			require.Equal(r, "/status now", asked.Text)
			require.Equal(r, aside.Address.Chat, asked.Address.Chat)
			r.post(Post{Group: true, Text: "afterwards"})
			r.locked(func() {
				for _, m := range r.taken {
					require.True(r, m.ID == asked.ID || m.Text != asked.Text, "one message came under two ids")
				}
			})
		}},
		{"another bot's message is marked", Bots, func(r *harness) {
			require.True(r, r.post(Post{Bot: true, Group: r.Has&Groups != 0, Text: "beep"}).Bot)
		}},
		{"a reply brings the message that it quotes", Quotes, func(r *harness) {
			r.post(Post{Text: "bom dia"})
			m := r.post(Post{Text: "translate this", Quote: "bom dia"})
			require.Equal(r, "translate this", m.Text)
			require.NotNil(r, m.Quote)
			// A mail's quote begins with the line that names its author.
			require.Regexp(r, `^(On .* wrote:\n)?bom dia$`, m.Quote.Text)
		}},
		{"an edit is a message of its own", Edits, func(r *harness) {
			before := r.post(Post{Text: "at nine"})
			after := r.post(Post{Text: "at ten", Edit: "at nine"})
			require.True(r, after.Edited)
			require.Equal(r, "at ten", after.Text)
			require.NotEqual(r, before.ID, after.ID)
		}},
		{"a file can be fetched after a restart", Files, func(r *harness) {
			m := r.post(Post{Text: "read this", File: sample()})
			require.Len(r, m.Attachments, 1)
			file := m.Attachments[0]
			if file.Ref != "" {
				fetcher, ok := chat.As[chat.Fetcher](r.Connect(&r.state))
				require.True(r, ok, "an attachment with a Ref needs a Fetcher")
				body, err := fetcher.Fetch(r.Context(), file)
				require.NoError(r, err)
				file.Data, err = io.ReadAll(body)
				require.NoError(r, err)
				require.NoError(r, body.Close())
			}
			require.Equal(r, sample(), &chat.File{Name: file.Name, MIME: file.MIME, Data: file.Data})
		}},
	}
}

func sample() *chat.File {
	return &chat.File{Name: "report.pdf", MIME: "application/pdf", Data: []byte("%PDF-1.4\n\x00\xff")}
}
