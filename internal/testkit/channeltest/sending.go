package channeltest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
)

func newKey() string { return fmt.Sprintf("%x", rand.Text()[:12]) }

func (r *harness) chunk(markdown string) chat.Chunk {
	chunks := r.channel.Split(markdown)
	require.Len(r, chunks, 1)
	chunks[0].Key = newKey()
	return chunks[0]
}

func (r *harness) send(to chat.Address, markdown string) chat.MessageID {
	id, err := r.channel.Send(r.Context(), to, r.chunk(markdown))
	require.NoError(r, err)
	return id
}

func sending() []testCase {
	return []testCase{
		{"a long reply fits, as a repeat too, and loses nothing", 0, longReply},
		{"the words of any reply are the words that the model wrote", 0, anyReply},
		{"markup is rendered and text stays text", 0, func(r *harness) {
			r.send(r.direct, "a < b & **bold** [site](https://example.test/?a=1&b=2) snake_case_name <q>raw</q> <@1> @everyone `x<y*z`\n\n|City|°C|\n|-|-|\n|Lisbon|17|")
			text := r.seen(r.direct, 1)[0].Text
			for _, want := range []string{"a < b & bold site", "snake_case_name <q>raw</q> <@1>", "x<y*z", "Lisbon | 17"} {
				require.Contains(r, text, want)
			}
		}},
		{"the bot can write first", 0, func(r *harness) {
			at := chat.Address{Chat: r.Person}
			r.send(at, "a reminder")
			require.Equal(r, "a reminder", r.seen(at, 1)[0].Text)
		}},
		{"a repeat is marked or removed", 0, func(r *harness) {
			chunk := r.chunk("once")
			for _, chunk.Repeat = range []bool{false, true} {
				_, err := r.channel.Send(r.Context(), r.direct, chunk)
				require.NoError(r, err)
			}
			r.send(r.direct, "the end")
			var seen []Seen
			r.await("the last message", func() bool { seen = r.Seen(r.direct); return len(seen) > 0 && seen[len(seen)-1].Text == "the end" })
			require.Equal(r, "once", seen[0].Text)
			require.True(r, len(seen) == 2 || seen[1].Text == chat.RepeatNote+"once", "%v", seen)
		}},
		{"replies and files go to the thread", Groups | Threads, func(r *harness) {
			at := r.post(Post{Group: true, Thread: true, Mention: true, Text: "in here"}).Address
			require.NotEmpty(r, at.Thread)
			r.send(at, "here it is")
			require.Equal(r, "here it is", r.seen(at, 1)[0].Text)
			if uploader, ok := chat.As[chat.Uploader](r.channel); ok {
				require.NoError(r, uploader.Upload(r.Context(), at, *sample(), newKey()))
				r.seen(at, 2)
			}
			at.Thread = ""
			require.Empty(r, r.Seen(at))
		}},
		{"a file goes out", 0, func(r *harness) {
			require.NoError(r, capability[chat.Uploader](r).Upload(r.Context(), r.direct, *sample(), newKey()))
			file := r.seen(r.direct, 1)[0].File
			require.NotNil(r, file)
			require.Equal(r, sample().Name, file.Name)
			require.Equal(r, sample().Data, file.Data)
		}},
		{"a voice message goes out, as a file if the service has none", 0, func(r *harness) {
			voice := chat.File{Name: "voice.ogg", MIME: "audio/ogg", Data: []byte("OggS OpusHead"), VoiceMs: 3000}
			require.NoError(r, capability[chat.Uploader](r).Upload(r.Context(), r.direct, voice, newKey()))
			file := r.seen(r.direct, 1)[0].File
			require.NotNil(r, file)
			require.Equal(r, voice.Data, file.Data)
			if r.VoiceMessages {
				require.Equal(r, voice.VoiceMs, file.VoiceMs)
			}
		}},
		{"a message is edited and deleted", 0, func(r *harness) {
			editor, id := capability[chat.Editor](r), r.send(r.direct, "draft")
			// The second edit changes nothing, and must succeed too.
			for range 2 {
				require.NoError(r, editor.Edit(r.Context(), r.direct, id, r.chunk("**final**")))
			}
			r.await("the edit", func() bool { return r.seen(r.direct, 1)[0].Text == "final" })
			require.NoError(r, editor.Delete(r.Context(), r.direct, id))
			r.await("the deletion", func() bool { return len(r.Seen(r.direct)) == 0 })
			if previewer, ok := chat.As[chat.Previewer](r.channel); ok {
				require.Positive(r, previewer.EditPause(r.direct))
			}
		}},
		{"a reply quotes its message", Quoting, func(r *harness) {
			chunk := r.chunk("the answer")
			chunk.ReplyTo = r.post(Post{Text: "the question"}).Handle
			r.post(Post{Text: "something else"})
			_, err := r.channel.Send(r.Context(), r.direct, chunk)
			require.NoError(r, err)
			seen := r.seen(r.direct, 1)[0]
			require.Equal(r, []string{"the answer", "the question"}, []string{seen.Text, seen.Quote})
		}},
		{"a reaction is added and removed", 0, func(r *harness) {
			reactor, id := capability[chat.Reactor](r), r.post(Post{Text: "good news"}).Handle
			for _, want := range [][]string{{"👍"}, {"👍"}, nil, nil} {
				require.NoError(r, reactor.React(r.Context(), r.direct, id, "👍", want == nil))
				r.await("the reaction", func() bool { return slices.Equal(want, r.Reactions("good news")) })
			}
		}},
		{"typing shows", 0, func(r *harness) { require.NoError(r, capability[chat.Typist](r).Typing(r.Context(), r.direct)) }},
		{"the menu leaves out what the service cannot show", 0, func(r *harness) {
			require.NoError(r, capability[chat.Menu](r).SetMenu(r.Context(), []chat.Command{
				{Name: "new", Description: "start afresh"}, {Name: "morning-briefing", Description: strings.Repeat("long ", 100)}, {Name: "bare"},
			}))
		}},
		{"a button sends its command as whoever presses it", 0, func(r *harness) {
			if r.Press == nil {
				r.Skip("the service has no buttons")
			}
			chunk := r.chunk("May I?")
			chunk.Buttons = []chat.Button{{Label: "Allow", Command: "/approve ab12"}, {Label: "Deny", Command: "/deny ab12"}}
			id, err := r.channel.Send(r.Context(), r.direct, chunk)
			require.NoError(r, err)
			r.Press(r.seen(r.direct, 1)[0], "Deny")
			m := r.message(&r.taken, "/deny ab12")
			require.Equal(r, []string{r.Person, r.Person}, []string{m.Sender.ID, m.Address.Chat})
			if editor, ok := chat.As[chat.Editor](r.channel); ok {
				require.NoError(r, editor.Edit(r.Context(), r.direct, id, r.chunk("Denied.")))
				r.await("the edit", func() bool { return r.seen(r.direct, 1)[0].Text == "Denied." })
				require.Empty(r, r.seen(r.direct, 1)[0].Buttons, "an edit takes the buttons away")
			}
		}},
		{"a rate limit is passed on with its pause", 0, func(r *harness) {
			if r.Throttle == nil {
				r.Skip("the driver cannot throttle")
			}
			r.Throttle(35 * time.Second)
			_, err := r.channel.Send(r.Context(), r.direct, r.chunk("too soon"))
			retry, ok := errors.AsType[*chat.RetryError](err)
			require.True(r, ok, "%v", err)
			require.Equal(r, 35*time.Second, retry.After)
			require.Empty(r, r.Seen(r.direct))
		}},
	}
}

func longReply(r *harness) {
	var prose, code strings.Builder
	for i := range 250 {
		fmt.Fprintf(&prose, "Line %d & 👨‍👩‍👧 <東京>. ", i)
		fmt.Fprintf(&code, "print(a_%d * b < c)\n", i)
	}
	chunks := r.channel.Split(prose.String() + "\n\n```python\n" + code.String() + "```")
	for _, chunk := range chunks {
		chunk.Key, chunk.Repeat = newKey(), true
		_, err := r.channel.Send(r.Context(), r.direct, chunk)
		require.NoError(r, err)
	}
	var seen string
	for _, m := range r.seen(r.direct, len(chunks)) {
		seen += strings.TrimPrefix(m.Text, chat.RepeatNote)
	}
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	require.Equal(r, squeeze(prose.String()+code.String()), squeeze(seen))
}
