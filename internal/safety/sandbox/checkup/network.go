package checkup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
)

var errNoProxy = errors.New("unconfined commands have no proxy")

const dummyKey = "dummy-key-of-the-checkup"

// throughProxy asks for the address in $1 with the key in $KEY, and prints that key and the status line.
const throughProxy = `echo "$KEY"; exec 5<> /dev/tcp/127.0.0.1/${http_proxy##*:} && printf 'GET http://%s/ HTTP/1.0\r\nKey: %s\r\n\r\n' $1 "$KEY" >&5 && head -1 <&5`

// withServer runs a trial with a server on the host's loopback, which answers 202 to the dummy key,
// and as a git server if that is the password.
func withServer(b *fixture, trial func(address string, guard *netguard.Guard) error) error {
	if b.options.Level == sandbox.None {
		return errNoProxy
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Key") == dummyKey {
			w.WriteHeader(http.StatusAccepted)
		} else if _, password, _ := r.BasicAuth(); password == dummyKey {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			w.Header().Set("Echo", password)
		}
	})}
	defer func() { _ = server.Close() }()
	go func() { _ = server.Serve(listener) }()
	return trial(listener.Addr().String(), &netguard.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
}

func (b *fixture) expectStatus(ctx context.Context, c sandbox.Command, address, status string) error {
	out, err := b.run(ctx, b.options.Limits, c, throughProxy, address)
	if strings.Contains(out, dummyKey) {
		return errors.New("the command saw the key")
	} else if !strings.Contains(out, " "+status+" ") {
		return errors.Join(fmt.Errorf("expected status %s, got %q", status, out), err)
	}
	return nil
}

func proxied(ctx context.Context, b *fixture) error {
	return withServer(b, func(address string, open *netguard.Guard) (err error) {
		for _, c := range []struct {
			guard   *netguard.Guard
			allowed bool
			status  string
		}{{open, true, "200"}, {open, false, "403"}, {&netguard.Guard{}, true, "403"}} {
			way := &proxy.Proxy{Guard: c.guard, Allow: func(string) bool { return c.allowed }}
			err = errors.Join(err, b.expectStatus(ctx, sandbox.Command{Proxy: way.Serve}, address, c.status))
		}
		return err
	})
}

func keyed(ctx context.Context, b *fixture) error {
	return withServer(b, func(address string, open *netguard.Guard) error {
		key := proxy.Key{Name: "KEY", Value: dummyKey, Hosts: []string{"http://127.0.0.1"}}
		way := &proxy.Proxy{Guard: open, Keys: []proxy.Key{key}, Allow: func(string) bool { return false }}
		return b.expectStatus(ctx, sandbox.Command{Proxy: way.Serve, Env: map[string]string{key.Name: key.Placeholder()}}, address, "202")
	})
}

func sharedLoopback(ctx context.Context, b *fixture) error {
	return besideCommand(ctx, b, "one", func(connect string) error {
		if out, err := b.run(ctx, b.options.Limits, sandbox.Command{Session: "one"}, connect); err != nil {
			return fmt.Errorf("a command could not reach another's server: %w: %s", err, out)
		}
		return b.refused(ctx, sandbox.Command{Session: "two"}, connect)
	})
}

// loggedInAlone starts a command as a logged-in program is started: in no session.
func loggedInAlone(ctx context.Context, b *fixture) error {
	return besideCommand(ctx, b, "", func(connect string) error {
		return errors.Join(b.refused(ctx, sandbox.Command{Session: "one"}, connect), b.refused(ctx, sandbox.Command{}, connect))
	})
}

// besideCommand runs a trial while a command waits. connect is a script that connects to its proxy.
func besideCommand(ctx context.Context, b *fixture, session string, trial func(connect string) error) error {
	if b.options.Level == sandbox.None {
		return errors.New("unconfined commands have the host's loopback")
	}
	ctx, stop := context.WithCancel(ctx)
	box := sandbox.New(b.options)
	output, input := io.Pipe()
	way := &proxy.Proxy{Guard: &netguard.Guard{}, Allow: func(string) bool { return false }}
	server, err := box.Start(ctx, sandbox.Command{Args: box.Shell(`echo ${http_proxy##*:}; sleep 60`), Workspace: b.workspace, Session: session, Proxy: way.Serve, Stdout: input})
	if err != nil {
		stop()
		return err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		input.CloseWithError(server.Wait())
	}()
	defer func() {
		stop()
		<-ended
	}()
	port, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the trial did not run: %w", err)
	}
	return trial(": < /dev/tcp/127.0.0.1/" + strings.TrimSpace(port))
}
