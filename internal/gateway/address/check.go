package address

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/store"
)

// checkTimeout leaves time for a first certificate.
const checkTimeout = 90 * time.Second

// A challenge is what only this gateway, or a node with its database, can answer.
type challenge struct {
	Question string    `json:"question"`
	Answer   string    `json:"answer"`
	Until    time.Time `json:"until"`
}

const challenges store.State[[]challenge] = "address challenges"

// plainMark follows the answer to a request that the gateway would have refused.
const plainMark = " plain"

func (k *keeper) newChallenge() (challenge, error) {
	c := challenge{rand.Text(), rand.Text(), time.Now().Add(checkTimeout)}
	return c, k.env.DB.Update(func(tx *store.Tx) error {
		open, err := challenges.GetOrReset(tx.Reader)
		if err != nil {
			return err
		}
		return challenges.Set(tx, append(slices.DeleteFunc(open, func(old challenge) bool { return time.Now().After(old.Until) }), c))
	})
}

func (k *keeper) prove(w http.ResponseWriter, r *http.Request) {
	open, _ := challenges.GetOrReset(k.env.DB.Reader) // Without them, no question is known.
	i := slices.IndexFunc(open, func(c challenge) bool { return c.Question == r.PathValue("question") && time.Now().Before(c.Until) })
	if i < 0 {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprint(w, open[i].Answer)
	if !k.config.Protected(r) {
		fmt.Fprint(w, plainMark)
	}
}

// check asks the address what only this gateway knows, and opens a socket as the dashboard does.
func (k *keeper) check(ctx context.Context, origin gateway.Origin) error {
	c, err := k.newChallenge()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	client := *k.env.HTTP
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(origin)+gateway.CheckPath+c.Question, nil)
	if err != nil {
		return err
	}
	// A connection that stayed open would answer the next check for a server that has gone.
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return unreached(err)
	}
	defer response.Body.Close()
	// An answer that is cut short is a wrong one.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 256))
	switch status := response.StatusCode; {
	case string(answer) == c.Answer+plainMark:
		return errors.New("it leads here, but the gateway cannot tell that it is https; have the proxy send X-Forwarded-Proto, and list it in gateway.trustedProxies unless it is on this machine")
	case status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout:
		return fmt.Errorf("a proxy answers with %d, and does not reach the gateway; point it at port %d of this machine", status, k.config.Port)
	case string(answer) != c.Answer:
		return fmt.Errorf("something other than this gateway answers there, with the status %d; have all of its paths passed to port %d of this machine", status, k.config.Port)
	}
	socket, _, err := websocket.Dial(ctx, string(origin)+"/ws", &websocket.DialOptions{HTTPClient: &client}) //nolint:bodyclose // The library closes it.
	if err != nil {
		return errors.New("it leads here, but WebSockets do not pass, which the dashboard needs; have the proxy pass the headers Upgrade and Connection")
	}
	_ = socket.CloseNow() // It has shown all that it was for.
	return nil
}

// unreached words the failure of a connection.
func unreached(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("its certificate is not one that a phone would accept (%w)", err)
	} else if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its name is not found; check the spelling and the DNS record, which may take an hour to spread")
	}
	return fmt.Errorf("this machine cannot connect to it (%w); check the DNS record, the firewall and the router", err)
}
