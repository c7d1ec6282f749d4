// Package fakenode is a phone that speaks OpenClaw's node protocol. Like OpenClaw's own nodes, it
// carries out whatever it is sent, repeats too.
package fakenode

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/machine/wire"
)

// A Node has the key that follows from its name, unless it is given a seed.
type Node struct {
	Name, Seed string
	Commands   []string
	// Payloads answer the commands. One that has none is never answered.
	Payloads map[string]string
	// Token is the one that it sends, and was last given.
	Token string

	ws      *websocket.Conn
	answers chan Frame
	mu      sync.Mutex
	events  []Frame
	asleep  bool
}

// A Frame is what a gateway sends.
type Frame struct {
	Type, Event string
	OK          bool
	Payload     Raw
	Error       struct {
		Message string
		Details struct{ Code, RequestID, RecommendedNextStep string }
	}
}

// Raw is JSON that is kept as it came.
type Raw string

// UnmarshalJSON keeps the text.
func (r *Raw) UnmarshalJSON(data []byte) error {
	*r = Raw(data)
	return nil
}

// Connect connects, and returns the gateway's answer.
func (n *Node) Connect(t *testing.T, client *http.Client, url string) (answer Frame) {
	t.Helper()
	ws, _, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial closes the body.
	require.NoError(t, err)
	t.Cleanup(func() { _ = ws.CloseNow() })
	ws.SetReadLimit(wire.MaxFrameBytes)
	var challenge struct{ Payload struct{ Nonce string } }
	require.NoError(t, wsjson.Read(t.Context(), ws, &challenge))
	seed := sha256.Sum256([]byte(n.Name + n.Seed))
	key, encode := ed25519.NewKeyFromSeed(seed[:]), base64.RawURLEncoding.EncodeToString
	id, now := fmt.Sprintf("%x", sha256.Sum256(key[32:])), time.Now().UnixMilli()
	signed := fmt.Appendf(nil, "v3|%s|openclaw-ios|node|node||%d|%s|%s|ios|", id, now, n.Token, challenge.Payload.Nonce)
	commands, _ := codec.Marshal(n.Commands)
	require.NoError(t, send(ws, "connect", fmt.Sprintf(`{"minProtocol":3,"maxProtocol":4,"role":"node","scopes":[],"commands":%s,"auth":{"token":%q},
		"client":{"id":"openclaw-ios","mode":"node","platform":"iOS","displayName":%q},"device":{"id":%q,"publicKey":%q,"signature":%q,"signedAt":%d,"nonce":%q}}`,
		commands, n.Token, n.Name, id, encode(key[32:]), encode(ed25519.Sign(key, signed)), now, challenge.Payload.Nonce)))
	require.NoError(t, wsjson.Read(t.Context(), ws, &answer))
	if !answer.OK {
		_ = ws.CloseNow()
		return answer
	}
	var hello struct {
		Auth struct {
			Token string `json:"deviceToken"`
		} `json:"auth"`
	}
	require.NoError(t, codec.Unmarshal([]byte(answer.Payload), &hello))
	if hello.Auth.Token != "" {
		n.Token = hello.Auth.Token
	}
	n.ws, n.answers = ws, make(chan Frame, 100)
	go n.serve(ws, n.answers)
	return answer
}

func send(ws *websocket.Conn, method, params string) error {
	return ws.Write(context.Background(), websocket.MessageText, fmt.Appendf(nil, `{"type":"req","id":"1","method":%q,"params":%s}`, method, params))
}

func (n *Node) serve(ws *websocket.Conn, answers chan Frame) {
	for {
		var f Frame
		if wsjson.Read(context.Background(), ws, &f) != nil {
			return
		}
		n.mu.Lock()
		if f.Type == "event" {
			n.events = append(n.events, f)
		}
		asleep := n.asleep
		n.mu.Unlock()
		var r wire.Request
		switch {
		case asleep:
			return
		case f.Type == "res":
			select {
			case answers <- f:
			default:
			}
		case f.Event == wire.RequestEvent && codec.Unmarshal([]byte(f.Payload), &r) == nil && n.Payloads[r.Command] != "":
			result, _ := codec.Marshal(wire.Result{ID: r.ID, Node: r.Node, OK: true, PayloadJSON: n.Payloads[r.Command]})
			_ = send(ws, wire.ResultMethod, string(result))
		}
	}
}

// Call calls a method, on a connection on which no command has been answered.
func (n *Node) Call(t *testing.T, method, params string) Frame {
	require.NoError(t, send(n.ws, method, params))
	return <-n.answers
}

// Events returns the payloads of the events with a name, or of all but ticks.
func (n *Node) Events(name string) (payloads []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, f := range slices.Clone(n.events) {
		if f.Event == name || name == "" && f.Event != "tick" {
			payloads = append(payloads, string(f.Payload))
		}
	}
	return payloads
}

// Close breaks the connection.
func (n *Node) Close() { _ = n.ws.CloseNow() }

// Sleep leaves the connection open, and answers nothing more on it.
func (n *Node) Sleep(t *testing.T) {
	n.mu.Lock()
	n.asleep = true
	n.mu.Unlock()
	// The answer to this is the last frame that it reads.
	require.NoError(t, send(n.ws, wire.EventMethod, `{"event":"sleep"}`))
}
