// Package matrixtest plays people on a real homeserver.
package matrixtest

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/crypto/attachment"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/services"
)

// A User is a new account with one device.
type User struct {
	*mautrix.Client
	t testing.TB
	// decrypt is nil for a device without encryption.
	decrypt func(*event.Event) (*event.Event, error)
}

// URL returns a Synapse's address.
func URL(synapse *services.Server) string { return fmt.Sprint("http://127.0.0.1:", synapse.Port) }

// Register makes a user.
func Register(t testing.TB, homeserver string) *User {
	client, err := mautrix.NewClient(homeserver, "", "")
	require.NoError(t, err)
	made, err := client.RegisterDummy(t.Context(), &mautrix.ReqRegister[any]{Username: "u" + strings.ToLower(rand.Text()[:8]), Password: rand.Text()})
	require.NoError(t, err)
	client.UserID, client.DeviceID, client.AccessToken = made.UserID, made.DeviceID, made.AccessToken
	return &User{Client: client, t: t}
}

// Room makes a room, which is direct if it has one guest.
func (u *User) Room(encrypted bool, guests ...id.UserID) id.RoomID {
	request := &mautrix.ReqCreateRoom{Preset: "private_chat", Invite: guests, IsDirect: len(guests) == 1}
	if encrypted {
		request.InitialState = []*event.Event{{
			Type: event.StateEncryption, StateKey: new(""), Content: event.Content{Parsed: &event.EncryptionEventContent{Algorithm: id.AlgorithmMegolmV1}},
		}}
	}
	made, err := u.CreateRoom(u.t.Context(), request)
	require.NoError(u.t, err)
	return made.RoomID
}

// Has reports whether someone has joined a room.
func (u *User) Has(room id.RoomID, user id.UserID) bool {
	members, err := u.JoinedMembers(u.t.Context(), room)
	require.NoError(u.t, err)
	_, joined := members.Joined[user]
	return joined
}

// AwaitJoin waits for someone to join a room.
func (u *User) AwaitJoin(room id.RoomID, user id.UserID) {
	require.Eventually(u.t, func() bool { return u.Has(room, user) }, time.Minute, 50*time.Millisecond)
}

// Say posts a text.
func (u *User) Say(room id.RoomID, text string) id.EventID {
	return u.Post(room, &event.MessageEventContent{MsgType: event.MsgText, Body: text})
}

// Post posts a message.
func (u *User) Post(room id.RoomID, content *event.MessageEventContent) id.EventID {
	sent, err := u.SendMessageEvent(u.t.Context(), room, event.EventMessage, content)
	require.NoError(u.t, err)
	return sent.EventID
}

// Attach makes a message the caption of a file.
func (u *User) Attach(content *event.MessageEventContent, file chat.File) {
	content.MsgType, content.FileName, content.Info = event.MsgFile, file.Name, &event.FileInfo{MimeType: file.MIME}
	data := slices.Clone(file.Data)
	if u.decrypt != nil {
		content.File = &event.EncryptedFileInfo{EncryptedFile: *attachment.NewEncryptedFile()}
		content.File.EncryptInPlace(data)
	}
	stored, err := u.UploadBytes(u.t.Context(), data, "application/octet-stream")
	require.NoError(u.t, err)
	if content.File != nil {
		content.File.URL = stored.ContentURI.CUString()
	} else {
		content.URL = stored.ContentURI.CUString()
	}
}

// File returns a message's file.
func (u *User) File(content *event.MessageEventContent) *chat.File {
	uri := content.URL
	if content.File != nil {
		uri = content.File.URL
	}
	data, err := u.DownloadBytes(u.t.Context(), uri.ParseOrIgnore())
	require.NoError(u.t, err)
	if u.decrypt != nil {
		require.NoError(u.t, content.File.DecryptInPlace(data))
	}
	file := &chat.File{Name: content.GetFileName(), Data: data}
	if content.MSC3245Voice != nil && content.MSC1767Audio != nil {
		file.VoiceMs = content.MSC1767Audio.Duration
	}
	return file
}

// Read returns what someone has posted in a room, with edits applied. On a device with
// encryption, anything but a notice must be encrypted.
func (u *User) Read(room id.RoomID, author id.UserID) (all []*event.MessageEventContent) {
	page, err := u.Messages(u.t.Context(), room, "", "", mautrix.DirectionForward, &mautrix.FilterPart{Senders: []id.UserID{author}}, 500)
	require.NoError(u.t, err)
	byID := map[id.EventID]*event.MessageEventContent{}
	for _, e := range page.Chunk {
		if e.StateKey != nil || e.Unsigned.RedactedBecause != nil || e.Type.Type == event.EventRedaction.Type {
			continue
		}
		require.NoError(u.t, e.Content.ParseRaw(e.Type))
		if u.decrypt != nil && e.Content.AsMessage().MsgType != event.MsgNotice {
			require.Equal(u.t, event.EventEncrypted, e.Type)
			e, err = u.decrypt(e)
			require.NoError(u.t, err)
		}
		content := e.Content.AsMessage()
		if content.NewContent == nil {
			all, byID[e.ID] = append(all, content), content
		} else if original := byID[content.RelatesTo.GetReplaceID()]; original != nil {
			original.Body, original.FormattedBody = content.NewContent.Body, content.NewContent.FormattedBody
		}
	}
	return all
}

// Reactions returns the emojis on a message.
func (u *User) Reactions(room id.RoomID, message id.EventID) (emojis []string) {
	page, err := u.GetRelations(u.t.Context(), room, message, &mautrix.ReqGetRelations{RelationType: event.RelAnnotation})
	require.NoError(u.t, err)
	for _, e := range page.Chunk {
		require.NoError(u.t, e.Content.ParseRaw(event.EventReaction))
		emojis = append(emojis, e.Content.AsReaction().RelatesTo.Key)
	}
	return emojis
}

// Await returns the texts that someone has posted in a room, once there are n.
func (u *User) Await(room id.RoomID, author id.UserID, n int) (texts []string) {
	var all []*event.MessageEventContent
	for end := time.Now().Add(time.Minute); len(all) < n && time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		all = u.Read(room, author)
	}
	for _, content := range all {
		texts = append(texts, content.Body)
	}
	return texts
}
