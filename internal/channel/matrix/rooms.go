package matrix

import (
	"context"
	"strings"
	"sync"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/chat"
)

// A room is the state of one, as far as it matters here.
type room struct {
	id   id.RoomID
	name string
	// members are the display names of those who have joined or are invited.
	members    map[id.UserID]string
	encryption *event.EncryptionEventContent
	history    *event.HistoryVisibilityEventContent
	// closed says that nobody can come in, or read, without an invitation.
	closed bool
	// predecessor and successor are the rooms that this one says it replaces, and is replaced by.
	predecessor, successor id.RoomID
}

// isWith reports whether only the bot and one person can read the room.
func (r *room) isWith(person id.UserID) bool {
	_, present := r.members[person]
	return present && r.closed && len(r.members) == 2
}

// reaches reports whether the room is one in which to write to a person.
func (r *room) reaches(person id.UserID) bool { return r.isWith(person) && r.successor == "" }

// rooms looks rooms up, and remembers them only while a sync tells of every change.
type rooms struct {
	api   *mautrix.Client
	mu    sync.Mutex
	known map[id.RoomID]*room
}

func (rs *rooms) remember(on bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if !on {
		rs.known = nil
	} else if rs.known == nil {
		rs.known = map[id.RoomID]*room{}
	}
}

func (rs *rooms) forget(roomID id.RoomID) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.known, roomID)
}

func (rs *rooms) get(ctx context.Context, roomID id.RoomID) (*room, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.known[roomID]; r != nil {
		return r, nil
	}
	state, err := rs.api.State(ctx, roomID)
	if err != nil {
		return nil, err
	}
	r := &room{id: roomID, members: map[id.UserID]string{}, history: &event.HistoryVisibilityEventContent{HistoryVisibility: event.HistoryVisibilityShared}}
	for user, e := range state[event.StateMember] {
		if member := e.Content.AsMember(); member.Membership.IsInviteOrJoin() {
			r.members[id.UserID(user)] = member.Displayname
		}
	}
	if e := state[event.StateRoomName][""]; e != nil {
		r.name = e.Content.AsRoomName().Name
	}
	if e := state[event.StateEncryption][""]; e != nil {
		r.encryption = e.Content.AsEncryption()
	}
	if e := state[event.StateHistoryVisibility][""]; e != nil {
		r.history = e.Content.AsHistoryVisibility()
	}
	if e := state[event.StateJoinRules][""]; e != nil {
		r.closed = e.Content.AsJoinRules().JoinRule == event.JoinRuleInvite && r.history.HistoryVisibility != event.HistoryVisibilityWorldReadable
	}
	if e := state[event.StateCreate][""]; e != nil {
		r.predecessor = e.Content.AsCreate().GetPredecessor().RoomID
	}
	if e := state[event.StateTombstone][""]; e != nil {
		r.successor = e.Content.AsTombstone().ReplacementRoom
	}
	if rs.known != nil {
		rs.known[roomID] = r
	}
	return r, nil
}

// joined returns the bot's rooms that have some quality.
func (rs *rooms) joined(ctx context.Context, has func(*room) bool) (found []*room, err error) {
	all, err := rs.api.JoinedRooms(ctx)
	if err != nil {
		return nil, err
	}
	for _, roomID := range all.JoinedRooms {
		r, err := rs.get(ctx, roomID)
		if err != nil {
			return nil, err
		}
		if has(r) {
			found = append(found, r)
		}
	}
	return found, nil
}

func (b *Bot) directKey(person id.UserID) string {
	return "direct " + b.me().String() + " " + person.String()
}

// locate returns the room of a chat.
func (b *Bot) locate(ctx context.Context, to chat.Address) (*room, error) {
	if err := b.identify(ctx); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(to.Chat, "@") {
		return b.locateGroup(ctx, to.Chat)
	}
	person := id.UserID(to.Chat)
	last, err := b.State.Get(b.directKey(person))
	if err != nil {
		return nil, err
	}
	if last != "" {
		// Once someone else is there, or the room is upgraded, what is meant for one person goes elsewhere.
		if r, err := b.rooms.get(ctx, id.RoomID(last)); err == nil && r.reaches(person) || err != nil && !refused(err) {
			return r, err
		}
	}
	r, err := b.openDirect(ctx, person)
	if err != nil {
		return nil, err
	}
	return r, b.State.Set(b.directKey(person), r.id.String())
}

func (b *Bot) openDirect(ctx context.Context, person id.UserID) (*room, error) {
	found, err := b.rooms.joined(ctx, func(r *room) bool { return r.reaches(person) && (encrypts || r.encryption == nil) })
	if err != nil {
		return nil, err
	} else if len(found) > 0 {
		return found[0], nil
	}
	request := &mautrix.ReqCreateRoom{Preset: "trusted_private_chat", IsDirect: true, Invite: []id.UserID{person}}
	if encrypts {
		request.InitialState = []*event.Event{{
			Type: event.StateEncryption, StateKey: new(""), Content: event.Content{Parsed: &event.EncryptionEventContent{Algorithm: id.AlgorithmMegolmV1}},
		}}
	}
	made, err := b.api.CreateRoom(ctx, request)
	if err != nil {
		return nil, err
	}
	return b.rooms.get(ctx, made.RoomID)
}
