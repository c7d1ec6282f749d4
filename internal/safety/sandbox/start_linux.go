package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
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

const (
	// Both are inside the command's own namespaces.
	privateTemp  = "/scratch"
	proxyAddress = "127.0.0.1:3128"
)

// A plan is what the helpers are told.
type plan struct {
	Level           Level
	Args, Env       []string
	Dir, Temp       string
	View            view
	Limits          Limits
	Proxy, Terminal bool
	Trust           []byte
	// OwnTmp says that /tmp is the namespace's, and not the host's.
	OwnTmp bool
	// Cgroup says that the kernel limits memory and processes.
	Cgroup bool
	// Observed has the folders whose changes the gateway is told of, and ObserveReads adds reads.
	Observed     []string
	ObserveReads bool
	// ABI is the version of Landlock.
	ABI int
}

func (s *Sandbox) plan(level Level, c Command) (p plan, err error) {
	p = plan{Level: level, Args: c.Args, Dir: cmp.Or(c.Dir, c.Workspace), Terminal: c.Terminal}
	proxy := ""
	switch level {
	case None:
		p.Env, err = s.environ(c, "", "")
		return p, err
	case Namespaces:
		p.Temp, p.Proxy = privateTemp, c.Proxy != nil
		if p.Proxy {
			proxy, p.Trust = proxyAddress, c.Trust
		}
	case Landlock:
		p.Temp = filepath.Join(resolve(os.TempDir()), "chela-"+rand.Text()[:12])
	default:
		return p, errors.New("this system does not have it")
	}
	p.ABI = landlockABI()
	if p.ABI < abiRefer {
		return p, errors.New("the kernel must be Linux 5.19 or newer, with landlock in its lsm= list")
	}
	p.ABI, p.Limits = min(p.ABI, cmp.Or(s.maxABI, p.ABI)), s.Limits
	var shown []string
	for _, pattern := range system {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		shown = append(shown, matches...)
	}
	if p.View, err = s.view(c, shown); err != nil {
		return p, err
	}
	p.View.Rules[p.Temp] = writable
	p.Observed, p.ObserveReads = observedFolders(c), c.Observe != nil && c.ObserveReads
	if level == Namespaces && p.View.access("/tmp") == hidden {
		p.View.Rules["/tmp"], p.OwnTmp = writable, true
	}
	if p.View.access(resolve(p.Dir)) == hidden {
		return p, fmt.Errorf("%s is outside the sandbox; work in %s", p.Dir, c.Workspace)
	}
	p.Env, err = s.environ(c, p.Temp, proxy)
	return p, err
}

func (s *Sandbox) start(ctx context.Context, level Level, c Command) (*Process, error) {
	p, err := s.plan(level, c)
	if err != nil {
		return nil, err
	}
	cmd := helperCommand(supervisorRole)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Stdin, c.Stdout, c.Stderr, outputGrace
	if attr := cmd.SysProcAttr; level == Namespaces {
		attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	var group *cgroup
	if parent := delegatedCgroup(); parent != "" && level != None {
		if group, err = newCgroup(parent, p.Limits); err != nil {
			return nil, fmt.Errorf("limit the command: %w", err)
		}
		p.Cgroup, cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, true, int(group.dir.Fd())
	}
	awaitEvents := func() {}
	if len(p.Observed) > 0 {
		var events *os.File
		if events, awaitEvents, err = serveEvents(c.Observe); err != nil {
			return nil, errors.Join(err, group.close())
		}
		defer events.Close()
		cmd.ExtraFiles = []*os.File{events}
	}
	control, socket, err := startHelper(cmd, p)
	if err != nil {
		return nil, errors.Join(err, group.close())
	}
	// The supervisor ends everything when this connection closes, as it does when Chela dies.
	stop := context.AfterFunc(ctx, control.closeWrite)
	stopProxy, proxyErr := serveProxy(socket, c.Proxy)
	if proxyErr != nil {
		control.closeWrite()
	}
	return &Process{func() error {
		defer func() { _ = control.Close() }()
		err := cmd.Wait()
		awaitEvents()
		stop()
		stopProxy()
		if reason := cmp.Or(group.close(), proxyErr, control.readError()); reason != nil {
			return reason
		}
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}}, nil
}

// serveProxy serves a socket that listens inside the command's network, if there is one.
func serveProxy(socket *os.File, serve func(net.Listener)) (stop func(), err error) {
	if socket == nil {
		return func() {}, nil
	}
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return func() {}, err
	}
	var serving sync.WaitGroup
	serving.Go(func() { serve(listener) })
	return func() {
		_ = listener.Close()
		serving.Wait()
	}, nil
}
