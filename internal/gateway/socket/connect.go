package socket

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/machine/wire"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	oldestProtocol, newestProtocol = 3, 4

	firstCall       = "connect"
	connectTimeout  = 10 * time.Second
	maxConnectBytes = 64 << 10
)

type connectParams struct {
	MinProtocol int `json:"minProtocol"`
	MaxProtocol int `json:"maxProtocol"`
	Client      struct {
		ID       string `json:"id"`
		Name     string `json:"displayName"`
		Platform string `json:"platform"`
		Family   string `json:"deviceFamily"`
		Mode     string `json:"mode"`
	} `json:"client"`
	Role   string   `json:"role"`
	Scopes []string `json:"scopes"`
	Caps   []string `json:"caps"`
	Auth   struct {
		Token       string `json:"token"`
		DeviceToken string `json:"deviceToken"`
		Password    string `json:"password"`
	} `json:"auth"`
	Device *device.Proof `json:"device"`
	// Commands and Policy are what a node offers.
	Commands []string     `json:"commands"`
	Policy   *wire.Policy `json:"policy"`
}

// handshake reports whether the client was let in as an operator. One that speaks JSON-RPC may
// bring its token in the upgrade's header instead. A node is served to its end here.
func (c *conn) handshake(ws *websocket.Conn, bearer string) bool {
	if c.framing == (jsonRPC{}) && bearer != "" {
		if f := c.login(bearer); f != nil {
			return c.refuse(nil, f)
		}
		c.toolEvents = true
		c.hub.welcome(c, nil)
		return true
	}
	nonce := uuid.NewString()
	c.send(c.event(string(eventChallenge), encode(challengeEvent{nonce, time.Now().UnixMilli()}), 0))
	ctx, cancel := context.WithTimeout(c.ctx, connectTimeout)
	defer cancel()
	ws.SetReadLimit(maxConnectBytes)
	_, data, err := ws.Read(ctx)
	if err != nil {
		return false
	}
	var first request
	var p connectParams
	if codec.Unmarshal(data, &first) != nil || !c.isCall(first) || first.Method != firstCall {
		return c.refuse(first.ID, &fault{Code: invalidRequest, Message: "invalid handshake: first request must be connect (JSON-RPC is served at /rpc)"})
	}
	if codec.Unmarshal(first.Params, &p) != nil {
		return c.refuse(first.ID, &fault{Code: invalidRequest, Message: "invalid connect params: docs/api.md lists them"})
	}
	protocol := min(cmp.Or(p.MaxProtocol, newestProtocol), newestProtocol)
	if protocol < max(p.MinProtocol, oldestProtocol) {
		c.send(c.answer(first.ID, nil, &fault{invalidRequest, "protocol mismatch: this gateway speaks 3 and 4", details{ExpectedProtocol: newestProtocol}}))
		c.finish(websocket.StatusProtocolError, "protocol mismatch")
		return false
	}
	if p.Role == wire.Role {
		c.serveNode(ws, first.ID, p, nonce, protocol)
		return false
	}
	issued, f := c.admit(p, nonce)
	if f != nil {
		return c.refuse(first.ID, f)
	}
	c.caller.Scopes, c.toolEvents = c.caller.Scopes.Grant(p.Scopes), slices.Contains(p.Caps, "tool-events")
	c.hub.welcome(c, c.answer(first.ID, c.hello(protocol, issued), nil))
	return true
}

func (c *conn) refuse(id codec.Raw, f *fault) bool {
	c.send(c.answer(id, nil, f))
	c.finish(websocket.StatusPolicyViolation, f.Message)
	return false
}

// admit finds out who the client is, and returns the device token that it earned, if any.
func (c *conn) admit(p connectParams, nonce string) (issued string, _ *fault) {
	shared := cmp.Or(p.Auth.Token, p.Auth.Password)
	switch {
	case cmp.Or(p.Role, device.Operator) != device.Operator:
		return "", &fault{Code: invalidRequest, Message: `invalid role: connect as "operator" or "node"`}
	case p.Device == nil && shared == "":
		return "", &fault{notPaired, "device identity required: send auth.token, or a signed device to pair", details{Code: "DEVICE_IDENTITY_REQUIRED"}}
	case p.Device == nil:
		return "", c.login(shared)
	}
	f := p.verify(device.Operator, nonce)
	if f != nil {
		return "", f
	}
	err := c.hub.db.Update(func(tx *store.Tx) (err error) {
		issued, f, err = c.admitDevice(tx, p, shared)
		return err
	})
	if err != nil {
		return "", faultOf(err)
	}
	return issued, f
}

// verify checks the signature of a client that has sent a device.
func (p connectParams) verify(role, nonce string) *fault {
	claim := device.Claim{
		ClientID: p.Client.ID, ClientMode: p.Client.Mode, Role: role, Scopes: p.Scopes, Token: cmp.Or(p.Auth.Token, p.Auth.DeviceToken),
		Platform: p.Client.Platform, Family: p.Client.Family,
	}
	if flaw := p.Device.Verify(claim, nonce); flaw != nil {
		return &fault{invalidRequest, flaw.Text, details{Code: "DEVICE_AUTH_INVALID", Reason: flaw.Reason}}
	}
	return nil
}

// admitDevice judges a client whose key is proven. It runs in a transaction so that
// no revocation falls between the check and the hub's knowing of the device.
func (c *conn) admitDevice(tx *store.Tx, p connectParams, shared string) (issued string, f *fault, err error) {
	known, err := tx.Device(p.Device.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", nil, err
	}
	switch paired := err == nil; {
	case paired && known.AwaitsToken():
		issued, err = device.Issue(tx, known.DeviceProfile, known.RemoteIP)
	case paired && (known.Holds(p.Auth.Token) || known.Holds(p.Auth.DeviceToken)):
	case shared == "":
		code, err := device.Ask(tx, c.profile(p))
		if errors.Is(err, device.ErrFull) {
			return "", &fault{notPaired, "pairing required: " + err.Error(), details{Code: "PAIRING_REQUIRED"}}, nil
		}
		return "", &fault{notPaired, "pairing required: run `chela devices approve " + code + "` (requestId: " + code + ")", details{Code: "PAIRING_REQUIRED", Reason: "not-paired", RequestID: code}}, err
	default:
		if f := c.login(shared); f != nil || !c.browser || c.caller.Role != turn.Owner || c.caller.SignedIn() {
			return "", f, nil
		}
		// A page keeps a token of its own, which can be revoked, instead of the gateway's.
		known.DeviceProfile = c.profile(p)
		issued, err = device.Issue(tx, known.DeviceProfile, c.caller.User())
	}
	c.hub.mu.Lock()
	c.device, c.caller = known.ID, rpc.Host()
	c.caller.Scopes, c.caller.Device = known.Scopes, known.ID
	c.hub.mu.Unlock()
	return issued, nil, errors.Join(err, tx.SeeDevice(known.ID))
}

func (c *conn) profile(p connectParams) store.DeviceProfile {
	short := func(text string) string { return textfile.Excerpt(text, 64) }
	host, _, _ := net.SplitHostPort(c.remote)
	return store.DeviceProfile{
		ID: p.Device.ID, PublicKey: p.Device.PublicKey, Name: short(cmp.Or(p.Client.Name, p.Client.ID)), Platform: short(p.Client.Platform),
		ClientID: short(p.Client.ID), ClientMode: short(p.Client.Mode), RemoteIP: host, Scopes: rpc.ScopesOf(turn.Owner).Grant(p.Scopes),
	}
}

func (c *conn) login(token string) *fault {
	caller, err := c.hub.server().Login(c.remote, token)
	switch {
	case errors.Is(err, gateway.ErrLockedOut):
		return &fault{invalidRequest, "unauthorized: " + err.Error(), details{Code: "AUTH_RATE_LIMITED", AuthReason: "rate_limited"}}
	case errors.Is(err, gateway.ErrUnchecked):
		return &fault{Code: unavailable, Message: err.Error()}
	case err != nil:
		return &fault{invalidRequest, "unauthorized: " + err.Error(), details{Code: "AUTH_TOKEN_MISMATCH", AuthReason: "token_mismatch"}}
	}
	c.caller, c.token = caller, token
	return nil
}
