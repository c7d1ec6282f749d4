package matrix

import (
	"testing"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix/event"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

func opened(t *testing.T, members string) *message {
	var e event.Event
	require.NoError(t, codec.Unmarshal([]byte("{"+members+"}"), &e))
	m, err := (&Bot{}).open(t.Context(), &e)
	require.NoError(t, err)
	return m
}

func TestEachKindOfEventIsReadOrNamed(t *testing.T) {
	const posted = `"type":"m.room.message","content":`
	const file = `{"url":"mxc://a.test/1"}`
	for members, want := range map[string]chat.Body{
		posted + `{"msgtype":"m.emote","body":"waves"}`:                       {Text: "[an action] waves"},
		posted + `{"msgtype":"m.location","body":"Café","geo_uri":"geo:1,2"}`: {Text: "[a location: geo:1,2] Café", Position: &chat.Position{Latitude: 1, Longitude: 2}},
		posted + `{"msgtype":"m.text","body":"Ann: see here","format":"org.matrix.custom.html",
		"formatted_body":"<a href=\"https://matrix.to/#/@ann:a.test\">Ann</a>: see <a href='https://a.test/?a&amp;b'><b>here</b></a>"}`: {
			Text: "Ann: see here\n[a link in the text: here (https://a.test/?a&b)]",
		},
		posted + `{"msgtype":"m.audio","body":"Listen","filename":"a.ogg","url":"mxc://a.test/1"}`: {Text: "Listen", Attachments: []chat.Attachment{{Name: "a.ogg", Ref: file}}},
		posted + `{"msgtype":"m.audio","body":"a.ogg","url":"mxc://a.test/1","org.matrix.msc3245.voice":{}}`: {
			Attachments: []chat.Attachment{{Name: "a.ogg", Ref: file, Voice: true}},
		},
		posted + `{"msgtype":"dm.filament.gallery","body":"Trip","itemtypes":[{"itemtype":"m.image","body":"a.png","url":"mxc://a.test/1"}]}`: {
			Text: "Trip", Attachments: []chat.Attachment{{Name: "a.png", Ref: file}},
		},
		`"type":"m.sticker","content":{"body":"Cat","url":"mxc://a.test/1"}`: {Text: "[a sticker]", Embedded: "Cat", Attachments: []chat.Attachment{{Name: "Cat", Ref: file}}},
		`"type":"org.matrix.msc3381.poll.start","content":{"org.matrix.msc3381.poll.start":{"question":{"org.matrix.msc1767.text":"When?"},
		"answers":[{"id":"1","org.matrix.msc1767.text":"Mon"}]}}`: {Text: "[a poll] When?\n- Mon"},
		`"type":"m.poll.start","content":{"m.poll":{"question":{"m.text":[{"body":"When?"}]},"answers":[{"m.text":[{"body":"Mon"}]}]}}`: {Text: "[a poll] When?\n- Mon"},
		posted + `{"msgtype":"a.hologram","body":"A cube"}`:                                                                             {Text: "A cube", Unread: []string{"a.hologram"}},
		`"type":"a.hologram","content":{"depth":3}`:                                                                                     {Unread: []string{"a.hologram"}},
		`"type":"org.matrix.msc3672.beacon_info","state_key":"@a:a.test","content":{"live":true}`:                                       {Unread: []string{"org.matrix.msc3672.beacon_info"}},
	} {
		m := opened(t, members)
		require.NotNil(t, m, members)
		require.Equal(t, want, bodyOf(m.MessageEventContent))
	}
}

func TestEventsThatAreNoMessagesArePassedOver(t *testing.T) {
	for _, members := range []string{
		`"type":"m.room.member","state_key":"@a:a.test","content":{"membership":"join"}`,
		`"type":"m.room.message","state_key":"","content":{"msgtype":"m.text","body":"a"}`,
		`"type":"m.reaction","content":{"m.relates_to":{"rel_type":"m.annotation","event_id":"$1","key":"👍"}}`,
		`"type":"org.matrix.msc3672.beacon","content":{"m.relates_to":{"rel_type":"m.reference","event_id":"$1"}}`,
		`"type":"m.call.invite","content":{"call_id":"1"}`,
		`"type":"m.room.message","content":{}`,
	} {
		require.Nil(t, opened(t, members), members)
	}
}

func TestAMarkedForwardHasItsAuthor(t *testing.T) {
	m := opened(t, `"type":"m.room.message","content":{"msgtype":"m.text","body":"/new","m.forwarded":{"sender":"@ann:a.test"}}`)
	require.True(t, m.forwarded)
	require.Equal(t, "@ann:a.test", m.author)
}
