package nodehost

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/version"
	"github.com/chela-agent/chela/internal/gateway/device"
	"github.com/chela-agent/chela/internal/machine/wire"
)

const (
	clientID, protocol = "node-host", 4
	connectTimeout     = 20 * time.Second
	pieceBytes         = 32 << 10
	// The pause between tries doubles up to maxPause, or up to pairingPause while the owner is asked.
	firstPause, pairingPause, maxPause = 250 * time.Millisecond, 3 * time.Second, 30 * time.Second
)

// A frame is a request, a response or an event.
type frame struct {
	Type    string    `json:"type"`
	ID      string    `json:"id,omitzero"`
	Method  string    `json:"method,omitzero"`
	Params  any       `json:"params,omitzero"`
	OK      bool      `json:"ok,omitzero"`
	Event   string    `json:"event,omitzero"`
	Payload codec.Raw `json:"payload,omitzero"`
	Error   *denial   `json:"error,omitzero"`
}

// A denial is a gateway's refusal.
type denial struct {
	Message string `json:"message"`
	Details struct {
		Reason string `json:"reason"`
	} `json:"details"`
}

func (d *denial) Error() string { return d.Message }

type connectParams struct {
	MinProtocol int `json:"minProtocol"`
	MaxProtocol int `json:"maxProtocol"`
	Client      struct {
		ID       string `json:"id"`
		Name     string `json:"displayName"`
		Version  string `json:"version"`
		Platform string `json:"platform"`
		Mode     string `json:"mode"`
	} `json:"client"`
	Role     string       `json:"role"`
	Commands []string     `json:"commands"`
	Policy   *wire.Policy `json:"policy"`
	Auth     struct {
		Token string `json:"token,omitzero"`
	} `json:"auth"`
	Device device.Proof `json:"device"`
}

func read(ctx context.Context, ws *websocket.Conn) (f frame, err error) {
	_, data, err := ws.Read(ctx)
	if err != nil {
		return f, err
	}
	return f, codec.Unmarshal(data, &f)
}

func write(ctx context.Context, ws *websocket.Conn, id, method string, params any) error {
	data, err := codec.Marshal(frame{Type: "req", ID: id, Method: method, Params: params})
	if err != nil {
		return err
	}
	w, err := ws.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	// In one piece, a file on a slow line would hold up the answer to a ping, which ends the connection.
	for piece := range slices.Chunk(data, pieceBytes) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return w.Close()
}

func (h *Host) caFile() string {
	if h.Settings.CA == "" {
		return ""
	}
	return h.Path(h.Settings.CA)
}

func (h *Host) client() (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: h.Dialer.DialContext, DisableKeepAlives: true}
	if file := h.caFile(); file != "" {
		pem, err := os.ReadFile(file)
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if err != nil || !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.Join(fmt.Errorf("%s has no certificate in PEM; give the gateway's, or that of its authority", file), err)
		}
	}
	// A redirect could lead away from TLS.
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, nil
}

// Run keeps the node connected until ctx ends.
func (h *Host) Run(ctx context.Context) error { return h.keepConnected(ctx, h.serve) }

// Pair returns once the gateway has let the node in.
func (h *Host) Pair(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	unpaired := errors.New("the node is not paired yet; run the command again when the owner can approve it")
	err := h.keepConnected(ctx, func(context.Context, *websocket.Conn) error {
		unpaired = nil
		stop()
		return nil
	})
	return cmp.Or(err, unpaired)
}

func (h *Host) keepConnected(ctx context.Context, use func(context.Context, *websocket.Conn) error) error {
	id, err := loadIdentity(filepath.Join(h.dir, identityFile))
	client, clientErr := h.client()
	if err := cmp.Or(err, clientErr); err != nil {
		return err
	}
	var said string
	for failures := 1; ; failures++ {
		ws, err := h.connect(ctx, client, id)
		if began := time.Now(); err == nil {
			h.Say("Connected to %s.", h.url)
			said, err = "", use(ctx, ws)
			_ = ws.CloseNow()
			// Two nodes with one key push each other out, and must not do that at full speed.
			if time.Since(began) > maxPause {
				failures = 1
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		text, limit := explain(err)
		if text != said {
			h.Say("%s", text)
			said = text
		}
		if backoff.Sleep(ctx, backoff.Delay(failures, firstPause, limit)) != nil {
			return nil
		}
	}
}

// explain says why there is no connection, and how long the node may pause for that.
func explain(err error) (text string, limit time.Duration) {
	if d, denied := errors.AsType[*denial](err); denied && d.Details.Reason == "not-paired" {
		return "Waiting: " + d.Message, pairingPause
	} else if denied {
		return "The gateway refuses this node: " + d.Message, maxPause
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Sprintf("The gateway's certificate is not trusted; if it is your own, give it with --ca. %v", err), maxPause
	}
	return fmt.Sprintf("Not connected, and trying again: %v", err), maxPause
}

func (h *Host) connect(ctx context.Context, client *http.Client, id identity) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	ws, _, err := websocket.Dial(ctx, h.url, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // The library closes it.
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(wire.MaxFrameBytes)
	if err := h.greet(ctx, ws, id); err != nil {
		_ = ws.CloseNow()
		return nil, err
	}
	return ws, nil
}

func (h *Host) greet(ctx context.Context, ws *websocket.Conn, id identity) error {
	var challenge struct {
		Nonce string `json:"nonce"`
	}
	first, err := read(ctx, ws)
	if err := cmp.Or(err, codec.Unmarshal(first.Payload, &challenge)); err != nil {
		return err
	}
	offer, token := h.Offer(), id.Tokens[h.url]
	p := connectParams{MinProtocol: protocol, MaxProtocol: protocol, Role: wire.Role, Commands: offer.Commands, Policy: offer.Policy, Device: id.prove(token, challenge.Nonce)}
	p.Client.ID, p.Client.Name, p.Client.Version, p.Client.Platform, p.Client.Mode = clientID, h.name(), version.String(), runtime.GOOS, wire.Role
	p.Auth.Token = token
	if err := write(ctx, ws, "connect", "connect", p); err != nil {
		return err
	}
	answer, err := read(ctx, ws)
	if err != nil {
		return err
	} else if !answer.OK {
		return cmp.Or(answer.Error, &denial{Message: "it gave no reason"})
	}
	var hello struct {
		Auth struct {
			Token string `json:"deviceToken"`
		} `json:"auth"`
	}
	if err := codec.Unmarshal(answer.Payload, &hello); err != nil || hello.Auth.Token == "" {
		return err
	}
	// A token is used only once it is on disk, since the gateway then insists on it.
	saved := identity{id.Seed, map[string]string{}}
	maps.Copy(saved.Tokens, id.Tokens)
	saved.Tokens[h.url] = hello.Auth.Token
	if err := writeJSON(filepath.Join(h.dir, identityFile), saved); err != nil {
		return err
	}
	id.Tokens[h.url] = hello.Auth.Token
	return nil
}
