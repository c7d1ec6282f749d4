package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/testkit/need"
)

// inSession has the host's commands run in one session of a pool.
func (h *host) inSession(name string) {
	if h.Session = name; h.Pool == nil {
		h.Pool = &sandbox.Pool{}
		h.Cleanup(h.Pool.Close)
	}
}

// inBackground starts a script that goes on until the test ends, and returns its first line.
func (h *host) inBackground(script string) string {
	ctx, cancel := context.WithCancel(h.Context())
	output, input := io.Pipe()
	c := h.Command
	c.Args, c.Stdout, c.Stderr = h.Shell(script), input, input
	p, err := h.Start(ctx, c)
	require.NoError(h, err)
	h.Cleanup(func() {
		cancel()
		_, _ = output.Close(), p.Wait()
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(h, err)
	return strings.TrimSpace(line)
}

// perlServer answers "hello" on a free port of an address, and prints that port.
func perlServer(address string) string {
	return `exec perl -MIO::Socket::IP -e '$| = 1; $s = IO::Socket::IP->new(LocalHost => "` + address + `", Listen => 5, GetAddrInfoFlags => 0) or die "$@\n";
		print $s->sockport, "\n"; print {$s->accept} "hello\n" while 1'`
}

func TestASessionsCommandsShareALoopbackThatNobodyElseHas(t *testing.T) {
	need.Program(t, "perl")
	atEachLevel(t, func(h *host) {
		for _, server := range [][2]string{{"127.0.0.1", "127.0.0.1"}, {"0.0.0.0", "localhost"}, {"::1", "::1"}, {"::", "127.0.0.1"}} {
			if _, err := os.Stat("/proc/net/if_inet6"); err != nil && strings.Contains(server[0], ":") {
				continue
			}
			h.inSession("one " + server[0])
			var port uint16
			first := h.inBackground(perlServer(server[0]))
			_, err := fmt.Sscan(first, &port)
			require.NoError(h, err, first)
			fetch := fmt.Sprintf("head -1 < /dev/tcp/%s/%d", server[1], port)
			h.Read = []string{h.TempDir()} // A grant does not cut a session off from its servers.
			require.Equal(h, "hello", h.works(fetch), server)

			conn, err := h.Pool.Dial(h.Session, port)
			require.NoError(h, err, server)
			greeting, _ := bufio.NewReader(conn).ReadString('\n')
			require.NoError(h, conn.Close())
			require.Equal(h, "hello\n", greeting)

			_, err = net.Dial("tcp", net.JoinHostPort(server[1], fmt.Sprint(port)))
			require.Error(h, err, "it must not pass for a server of the host's")
			h.inSession("another")
			h.refuses(fetch)
			_, err = h.Pool.Dial(h.Session, port)
			require.ErrorIs(h, err, sandbox.ErrNoServer)
		}
	})
}

func TestOnlyTheProxyLeadsOut(t *testing.T) {
	curl := need.Program(t, "curl")
	atEachLevel(t, func(h *host) {
		h.inSession("one")
		h.inBackground("echo up; sleep 600")
		h.Proxy = func(listener net.Listener) {
			_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "for ", r.Host) }))
		}
		require.Equal(h, "for site.test", h.works(curl+" -s http://site.test/"))
		for _, address := range []string{"127.0.0.1:0", "0.0.0.0:0", ":0"} {
			listener, err := net.Listen("tcp", address)
			require.NoError(h, err)
			defer func() { _ = listener.Close() }()
			port := listener.Addr().(*net.TCPAddr).Port
			h.refuses(fmt.Sprintf(": < /dev/tcp/127.0.0.1/%d", port), fmt.Sprintf(": < /dev/tcp/127.9.9.9/%d", port), fmt.Sprintf(": < /dev/tcp/::ffff:127.0.0.1/%d", port),
				fmt.Sprintf("%s -sm 2 --noproxy '*' --tcp-fastopen http://127.0.0.1:%d; test $? = 28", curl, port))
			_, err = h.Pool.Dial(h.Session, uint16(port))
			require.ErrorIs(h, err, sandbox.ErrNoServer)
		}
	})
}

func TestAWarmSupervisorKeepsNothingOfTheCommandBefore(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.inSession("one")
		// In a namespace every supervisor is process 1, which its start tells apart.
		const supervisor = `echo $PPID $(cut -d' ' -f22 /proc/$PPID/stat 2> /dev/null) $(readlink /proc/self/ns/mnt)`
		first := h.works(supervisor + `; umask 077; (sleep 600 &)`)
		require.Equal(h, first, h.works(supervisor))
		require.Equal(h, "644", h.works("touch f; stat -c %a f"))
		h.works(`echo x > $TMPDIR/left`)
		require.Empty(h, h.works("ls -A $TMPDIR"))

		granted := h.write(h.user+"/site/page", "first")
		h.Read = []string{h.user + "/site"}
		require.Equal(h, "first", h.works("cat "+granted))
		require.NoError(h, os.Rename(h.user+"/site", h.user+"/old"))
		require.Equal(h, "second", h.works("cat "+h.write(granted, "second")))
		h.Read = nil
		h.refuses("cat " + granted)

		_, err := h.try("echo \x00")
		require.ErrorContains(h, err, "NUL")
		h.Args, h.Dir = []string{"/bin/missing"}, ""
		require.ErrorContains(h, h.Sandbox.Run(h.Context(), h.Command), "cannot start /bin/missing: no such file")
	})
}
