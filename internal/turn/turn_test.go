package turn

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
)

func TestSessionKeysAreOpenClawsAndNeverCollide(t *testing.T) {
	at := chat.Address{Channel: "telegram", Account: "default"}
	for scope, want := range map[DMScope]SessionKey{
		ScopeMain:               "agent:main:main",
		ScopePeer:               "agent:main:direct:7",
		ScopeChannelPeer:        "agent:main:telegram:direct:7",
		ScopeAccountChannelPeer: "agent:main:telegram:default:direct:7",
	} {
		require.Equal(t, want, scope.Key("main", at, "7"))
	}
	keys := map[SessionKey]bool{}
	for _, parts := range [][]string{{"a", "b"}, {"a:b"}, {"a%3ab"}, {"A", "b"}, {"%41", "b"}, {"a", "b", ""}} {
		keys[NewSessionKey("main", parts...)] = true
	}
	require.Len(t, keys, 6)
	require.Equal(t, SessionKey("agent:work:my trip"), ParseSessionKey(" My Trip ", "work"))
	require.Equal(t, "other", ParseSessionKey("Agent:Other:x", "work").Agent())
}

func TestAAppendOnlyTextPrintsNothingTwice(t *testing.T) {
	text := func(s string) Event { return Event{Kind: EventText, Text: s} }
	restart := Event{Kind: EventRestart}
	for want, events := range map[string][]Event{
		"one two":              {text("one "), restart, text("on"), text("e t")},
		"uno dos\n\none two":   {text("uno dos"), restart, text("one"), text(" two")},
		"looking\n\none two":   {text("looking"), {Kind: EventToolStart}, {Kind: EventToolEnd}},
		"one two x\n\none two": {text("one two x"), restart, text("one two")},
	} {
		var p AppendOnlyText
		var printed string
		for _, e := range events {
			printed += p.Next(e)
		}
		require.Equal(t, want, printed+p.Finish("one two"))
	}
}

func TestTheNewsOfWhatAJobLeftRunningReachesItsChat(t *testing.T) {
	job := &Turn{Request: Request{Origin: FromCron, Silent: true, Authority: Authority{Address: chat.Address{Chat: "1"}}}}
	require.True(t, job.Event("a", "ended").Delivers())
	job.Delegation.Depth = 1
	require.False(t, job.Event("a", "ended").Delivers(), "a subagent speaks only to its caller")
}
