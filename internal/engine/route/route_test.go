package route

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

func TestTheClosestBindingWins(t *testing.T) {
	m := chat.Message{Address: chat.Address{Channel: "discord", Account: "default", Chat: "room", Thread: "thread"}, Group: true, Space: "guild", Badges: []string{"mod"}}
	closestFirst := []Binding{
		{Peer: "thread"}, {Peer: "room"}, {Space: "guild", Badges: []string{"x", "mod"}}, {Space: "guild"}, {}, {Account: "*"},
	}
	last := 99
	for _, b := range closestFirst {
		b.Channel = "discord"
		require.Less(t, b.rank(m), last, "%+v", b)
		last = b.rank(m)
	}
	require.Positive(t, last)
	for _, b := range []Binding{{Account: "other"}, {Peer: "room", Direct: true}, {Space: "else"}, {Space: "guild", Badges: []string{"x"}}, {Peer: "hall"}} {
		b.Channel = "discord"
		require.Zero(t, b.rank(m), "%+v", b)
	}
}

func TestLinkedSendersShareASessionThatNobodyElseCanName(t *testing.T) {
	from := func(channel, id string) chat.Message {
		return chat.Message{Address: chat.Address{Channel: channel}, Sender: chat.Sender{ID: id}}
	}
	for _, scope := range []turn.DMScope{turn.ScopePeer, turn.ScopeChannelPeer} {
		r := &Routes{Scope: scope, Links: map[string]string{"telegram:1": "me", "discord:2": "me"}}
		require.Equal(t, turn.SessionKey("agent:main:direct:me"), r.session("main", channel.Naming{}, from("telegram", "1"), chat.Address{}))
		require.Equal(t, turn.SessionKey("agent:main:direct:me"), r.session("main", channel.Naming{}, from("discord", "2"), chat.Address{}))
		require.Equal(t, turn.SessionKey("agent:main:matrix:direct:me"), r.session("main", channel.Naming{}, from("matrix", "me"), chat.Address{}))
	}
}
