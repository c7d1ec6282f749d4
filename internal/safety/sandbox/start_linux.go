package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var levels = []Level{Namespaces, Landlock}

// system is readable by every command. Of /etc it has only what is public, since a
// command of root's owns the rest.
var system = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /nix/store /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage
	/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/passwd /etc/group /etc/nsswitch.conf
	/etc/hosts /etc/services /etc/protocols /etc/localtime /etc/timezone /etc/os-release /etc/debian_version
	/etc/mime.types /etc/magic /etc/fonts /etc/terminfo /etc/locale.alias /etc/perl /etc/python3 /etc/R /etc/texmf
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/java* /etc/ImageMagick*`)

// privateTemp is inside the supervisor's own namespace.
const privateTemp = "/scratch"

// A plan is one command, as its supervisor is told it.
type plan struct {
	Level     Level
	Args, Env []string
	Dir, Temp string
	View      view
	Limits    Limits
	Terminal  bool
	Trust     []byte
	// Cgroup says that the kernel limits memory and processes.
	Cgroup bool
	// Observed has the folders whose changes the gateway is told of, and ObserveReads adds reads.
	Observed     []string
	ObserveReads bool
	// ABI is the version of Landlock.
	ABI int

	// ownTmp is [setup.OwnTmp].
	ownTmp bool
}

// plan leaves out the environment, which depends on the supervisor.
func (s *Sandbox) plan(level Level, c Command) (p *plan, err error) {
	p = &plan{Level: level, Args: c.Args, Dir: cmp.Or(c.Dir, c.Workspace), Terminal: c.Terminal}
	if slices.ContainsFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return nil, errors.New("a command cannot hold a NUL; write it as an escape, such as $'\\0'")
	}
	switch level {
	case None:
		return p, nil
	case Namespaces:
		p.Temp = privateTemp
	case Landlock:
		p.Temp = filepath.Join(resolve(os.TempDir()), "chela-"+rand.Text()[:12])
	default:
		return nil, errors.New("this system does not have it")
	}
	if c.Proxy != nil {
		p.Trust = c.Trust
	}
	p.ABI = landlockABI()
	if p.ABI < abiRefer {
		return nil, errors.New("the kernel must be Linux 5.19 or newer, with landlock in its lsm= list")
	}
	p.ABI, p.Limits, p.Cgroup = min(p.ABI, cmp.Or(s.maxABI, p.ABI)), s.Limits, delegatedCgroup() != ""
	if p.View, err = s.view(c, system); err != nil {
		return nil, err
	}
	p.View.Rules[p.Temp] = writable
	p.Observed, p.ObserveReads = observedFolders(c), c.Observe != nil && c.ObserveReads
	if level == Namespaces && p.View.access("/tmp") == hidden {
		p.View.Rules["/tmp"], p.ownTmp = writable, true
	}
	if p.View.access(resolve(p.Dir)) == hidden {
		return nil, fmt.Errorf("%s is outside the sandbox; work in %s", p.Dir, c.Workspace)
	}
	return p, nil
}

func (s *Sandbox) start(ctx context.Context, level Level, c Command) (*Process, error) {
	p, err := s.plan(level, c)
	if err != nil {
		return nil, err
	}
	pool := s.Pool
	if pool == nil || c.Session == "" || level == None {
		pool = &Pool{closed: true}
	}
	h, err := pool.take(c.Session, p)
	if err != nil {
		return nil, err
	}
	wait, err := s.runOn(ctx, h, p, c)
	if err != nil {
		return nil, cmp.Or(pool.release(h, true), err)
	}
	return &Process{func() error {
		result, err := wait()
		switch overLimit := pool.release(h, result.Spent); {
		case overLimit != nil:
			return overLimit
		case ctx.Err() != nil && (err != nil || result.Code != 0):
			return context.Cause(ctx)
		case err == nil && result.Code != 0:
			return exitError(result.Code)
		}
		return err
	}}, nil
}

// runOn has a supervisor start a command, and returns what waits for its end.
func (s *Sandbox) runOn(ctx context.Context, h *helper, p *plan, c Command) (wait func() (reply, error), err error) {
	proxy := ""
	if c.Proxy != nil && p.Level != None {
		proxy = netip.AddrPortFrom(localhost, h.proxyPort).String()
	}
	if p.Env, err = s.environ(c, p.Temp, proxy); err != nil {
		return nil, err
	}
	stopProxy := func() {}
	if proxy != "" {
		if stopProxy, err = serveProxy(h.proxy, c.Proxy); err != nil {
			return nil, err
		}
	}
	streams, err := connectStreams(c)
	var answers controlConn
	if err == nil && len(p.Observed) > 0 {
		err = streams.addEvents(c.Observe)
	}
	if err == nil {
		answers, err = h.ask(request{Run: p}, streams.theirs()...)
	}
	streams.handedOver()
	finish := func() {
		streams.wait()
		stopProxy()
	}
	if err != nil {
		finish()
		return nil, err
	}
	// The supervisor ends everything when this connection closes, as it does when Chela dies.
	stop := context.AfterFunc(ctx, func() { _ = answers.CloseWrite() })
	next := func() (reply, error) {
		result, _, err := answers.awaitReply()
		return result, err
	}
	end := func() {
		stop()
		_ = answers.Close()
		finish()
	}
	if _, err := next(); err != nil {
		end()
		return nil, err
	}
	return func() (reply, error) {
		defer end()
		return next()
	}, nil
}

// An exitError is the code, other than zero, with which a program has ended.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
func (e exitError) ExitCode() int { return int(e) }

// serveProxy serves a socket that listens on the commands' loopback, and leaves that open.
func serveProxy(socket *os.File, serve func(net.Listener)) (stop func(), err error) {
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() { serve(listener) })
	return func() {
		_ = listener.Close()
		serving.Wait()
	}, nil
}
