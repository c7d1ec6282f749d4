package socket_test

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/testkit/apptest"
)

// A value is any JSON, read as a client in another language would.
type value struct{ v any }

func parse(t *testing.T, text string) (v value) {
	require.NoError(t, codec.Unmarshal([]byte(text), &v.v), text)
	return v
}

// at follows a path of keys and indexes, joined by dots.
func (v value) at(path string) value {
	for key := range strings.SplitSeq(path, ".") {
		var i int
		if list, ok := v.v.([]any); ok {
			if _, err := fmt.Sscan(key, &i); err != nil || i >= len(list) {
				return value{}
			}
			v.v = list[i]
		} else {
			object, _ := v.v.(map[string]any)
			v.v = object[key]
		}
	}
	return v
}

// text returns what is at a path: a string as it is, and anything else as JSON.
func (v value) text(path string) string {
	if s, ok := v.at(path).v.(string); ok {
		return s
	}
	return marshal(v.at(path).v)
}

func marshal(v any) string {
	data, _ := codec.Marshal(v)
	return string(data)
}

// A client records what the gateway sends it.
type client struct {
	t  *testing.T
	ws *websocket.Conn
	// stall, while held, stops it from reading.
	stall chan struct{}

	mu     sync.Mutex
	frames []value
	closed error
	calls  int
}

func tryDial(t *testing.T, c *apptest.Chela, path string, header http.Header) (*client, error) {
	ws, _, err := websocket.Dial(t.Context(), apptest.URL+path, &websocket.DialOptions{HTTPClient: c.Net.Client(), HTTPHeader: header}) //nolint:bodyclose // Dial closes the body.
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(-1)
	k := &client{t: t, ws: ws, stall: make(chan struct{}, 1)}
	t.Cleanup(func() { _ = ws.CloseNow() })
	go func() {
		for k.closed == nil {
			_, data, err := ws.Read(context.Background())
			var frame value
			k.mu.Lock()
			if err == nil && codec.Unmarshal(data, &frame.v) == nil {
				k.frames = append(k.frames, frame)
			}
			k.closed = err
			k.mu.Unlock()
			k.stall <- struct{}{}
			<-k.stall
		}
	}()
	return k, nil
}

func dial(t *testing.T, c *apptest.Chela, path string, header http.Header) *client {
	k, err := tryDial(t, c, path, header)
	require.NoError(t, err)
	return k
}

// received waits until the gateway is at rest.
func (k *client) received() []value {
	synctest.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.frames)
}

// closeCode is -1 unless the gateway has closed the connection in good order.
func (k *client) closeCode() websocket.StatusCode { return websocket.CloseStatus(k.ended()) }

func (k *client) ended() error {
	synctest.Wait()
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.closed
}

func (k *client) write(frame string) {
	require.NoError(k.t, k.ws.Write(k.t.Context(), websocket.MessageText, []byte(frame)))
}

// call returns the last answer that a call has once the gateway is at rest.
func (k *client) call(method, params string) (answer value) {
	k.calls++
	k.write(fmt.Sprintf(`{"type":"req","id":"%d","method":%q,"params":%s}`, k.calls, method, params))
	for _, frame := range k.received() {
		if frame.text("id") == fmt.Sprint(k.calls) {
			answer = frame
		}
	}
	return answer
}

func (k *client) must(method, params string) value {
	k.t.Helper()
	answer := k.call(method, params)
	require.Equal(k.t, "true", answer.text("ok"), answer.text("error"))
	return answer.at("payload")
}

// events returns what is at a path in each payload of an event.
func (k *client) events(name, path string) (found []string) {
	for _, frame := range k.received() {
		if frame.text("event") == name && frame.at("payload."+path).v != nil {
			found = append(found, frame.text("payload."+path))
		}
	}
	return found
}

func (k *client) nonce() string { return k.events("connect.challenge", "nonce")[0] }

// connect logs in with a token alone.
func connect(t *testing.T, c *apptest.Chela, token string, scopes ...string) *client {
	k := dial(t, c, "/", nil)
	k.must("connect", fmt.Sprintf(`{"minProtocol":4,"maxProtocol":4,"caps":["tool-events"],"scopes":%s,"auth":{"token":%q}}`, marshal(scopes), token))
	return k
}

// prove signs as the device with a name.
func prove(name, clientID, mode string, scopes []string, token, nonce string, at time.Time) device.Proof {
	seed := sha256.Sum256([]byte(name))
	key := ed25519.NewKeyFromSeed(seed[:])
	public := key.Public().(ed25519.PublicKey)
	p := device.Proof{ID: fmt.Sprintf("%x", sha256.Sum256(public)), PublicKey: base64.RawURLEncoding.EncodeToString(public), SignedAt: at.UnixMilli(), Nonce: nonce}
	signed := fmt.Sprintf("v2|%s|%s|%s|operator|%s|%d|%s|%s", p.ID, clientID, mode, strings.Join(scopes, ","), p.SignedAt, token, nonce)
	p.Signature = base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, []byte(signed)))
	return p
}

// asDevice answers the challenge, and returns the gateway's answer.
func (k *client) asDevice(name, token string, scopes ...string) value {
	proof := prove(name, name, "ui", scopes, token, k.nonce(), time.Now())
	return k.call("connect", fmt.Sprintf(`{"client":{"id":%q,"mode":"ui"},"scopes":%s,"auth":{"token":%q},"device":%s}`, name, marshal(scopes), token, marshal(proof)))
}
