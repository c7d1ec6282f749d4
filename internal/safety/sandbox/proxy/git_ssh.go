package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// The headers of a CONNECT that asks the proxy to run ssh.
const commandHeader, userHeader, portHeader = "Git-Command", "Git-User", "Git-Port"

// maxSSH is how many ssh processes one program can have at once.
const maxSSH = 16

// sshOptions come before the person's config, and so hold whatever that says.
var sshOptions = strings.Fields(`-T -e none -oBatchMode=yes -oStrictHostKeyChecking=yes -oUpdateHostKeys=no -oConnectTimeout=20 -oLogLevel=ERROR
	-oForwardAgent=no -oForwardX11=no -oClearAllForwardings=yes -oTunnel=no -oPermitLocalCommand=no -oRemoteCommand=none
	-oControlMaster=no -oControlPath=none -oProxyUseFdpass=no -oSendEnv=GIT_PROTOCOL`)

var gitCommand = lazy.Regexp(`^(git-upload-pack|git-receive-pack) '([^']+)'$`)

// serveSSH runs one of git's two commands on an allowed host, with the person's ssh.
func (p *Proxy) serveSSH(w http.ResponseWriter, r *http.Request, host string) {
	command := gitCommand().FindStringSubmatch(r.Header.Get(commandHeader))
	if command == nil {
		refuse(w, errors.New("the owner's SSH keys serve only to fetch and push with git; anything else needs elevated"))
		return
	}
	repository, ok := Repository{Scheme: "ssh", User: r.Header.Get(userHeader), Host: host, Port: r.Header.Get(portHeader), Path: command[2]}.checked()
	running := p.sshRunning.Add(1)
	defer p.sshRunning.Add(-1)
	switch {
	case !ok:
		refuse(w, errors.New("the repository's address has characters that cannot be checked; use elevated for it"))
	case running > maxSSH:
		refuse(w, fmt.Errorf("a command can have %d SSH connections at once; use fewer jobs", maxSSH))
	case !p.Git.MayRead(repository, command[1] == receivePack):
		refuse(w, notReadable(repository))
	default:
		p.acceptSSH(w, r, gitRequest{repository, command[1]})
	}
}

func (p *Proxy) acceptSSH(w http.ResponseWriter, r *http.Request, g gitRequest) {
	client, err := accept(w, r)
	if err != nil {
		return
	}
	in, feed := io.Pipe()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		defer func() { _ = in.Close() }()
		out := &frames{to: client}
		out.end(p.runSSH(r.Context(), g, r.Header.Get("Git-Protocol") == "version=2", in, out))
	})
	_, err = io.Copy(feed, client)
	feed.CloseWithError(err)
	// Closing with input unread would reset the connection, and could lose the last frames.
	_, _ = io.Copy(io.Discard, client)
}

func (p *Proxy) runSSH(ctx context.Context, g gitRequest, version2 bool, client io.Reader, out *frames) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	target := []string{"--", g.Host}
	if g.User != "" {
		target = append([]string{"-l", g.User}, target...)
	}
	if g.Port != "" {
		target = append([]string{"-p", g.Port}, target...)
	}
	relay, err := roleCommand(relayRole)
	if err != nil {
		return err
	}
	socket, err := p.connectSSH(ctx, target)
	if err != nil {
		return err
	}
	cmd, err := p.Git.SSH(ctx, slices.Concat(sshOptions, []string{"-oProxyCommand=" + strings.ReplaceAll(relay, "%", "%%")}, target, []string{g.service + " '" + g.Path + "'"})...)
	if err != nil {
		return err
	}
	if cmd.Env = append(cmd.Env, socketVariable+"="+socket); version2 {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL=version=2")
	}
	var complaint opening
	cmd.Stdout, cmd.Stderr = out.stream(stdoutFrame), io.MultiWriter(out.stream(stderrFrame), &complaint)
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer func() { _ = input.Close() }()
		var err error
		if g.service == receivePack {
			client, err = p.Git.checkPush(g.Repository, client)
		}
		if err != nil {
			cancel(err)
			return
		}
		_, _ = io.Copy(input, client) // ssh says why it has stopped reading.
	}()
	if err := cmd.Run(); err != nil {
		return cmp.Or(g.explain(string(complaint)), context.Cause(ctx), fmt.Errorf("ssh: %w", err))
	}
	return nil
}

// explain gives the fix for what ssh has complained of, if it knows one.
func (g gitRequest) explain(complaint string) error {
	switch {
	case strings.Contains(complaint, "HOST IDENTIFICATION HAS CHANGED"):
		return fmt.Errorf("the host key of %s is not the one that the owner's known_hosts has; they must find out why before they replace it", g.Host)
	case strings.Contains(complaint, "Host key verification failed"):
		return fmt.Errorf("the owner's known_hosts has no key of %s; they can check and accept it with `git ls-remote %s` in their own terminal", g.Host, g.Repository)
	case strings.Contains(complaint, "Permission denied ("):
		return fmt.Errorf("%s took none of the owner's SSH keys; a key with a passphrase must be in an agent (`ssh-add`) that the gateway's SSH_AUTH_SOCK names", g.Host)
	}
	return nil
}

// An opening keeps the first few kilobytes that are written to it.
type opening []byte

func (o *opening) Write(p []byte) (int, error) {
	*o = append(*o, p[:min(len(p), 4<<10-len(*o))]...)
	return len(p), nil
}

// connectSSH connects through the guard to where the person's config sends ssh. It returns a
// private socket on which ssh finds that connection, so that ssh resolves and dials nothing.
func (p *Proxy) connectSSH(ctx context.Context, target []string) (socket string, err error) {
	address, err := p.sshAddress(ctx, target)
	if err != nil {
		return "", err
	}
	server, err := p.dial(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	dir, err := os.MkdirTemp("", "chela-")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = os.RemoveAll(dir) })
	socket = filepath.Join(dir, "ssh")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		if ssh, err := listener.Accept(); err == nil {
			splice(ssh, server)
		}
	}()
	return socket, nil
}

func (p *Proxy) sshAddress(ctx context.Context, target []string) (string, error) {
	cmd, err := p.Git.SSH(ctx, append([]string{"-T", "-G"}, target...)...)
	if err != nil {
		return "", err
	}
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("ssh cannot read the owner's config (%w): %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	config := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		config[name] = value
	}
	if cmp.Or(config["proxyjump"], config["proxycommand"], "none") != "none" {
		return "", errors.New("the owner's ssh config reaches this host through another, where its address cannot be checked; use elevated for it")
	}
	return net.JoinHostPort(config["hostname"], config["port"]), nil
}

// The kinds of frame in which ssh's output reaches the sandbox. A frame is its kind, two bytes
// of length, and the data. The last one has the error, or nothing.
const (
	stdoutFrame byte = iota
	stderrFrame
	lastFrame
)

type frames struct {
	mu sync.Mutex
	to io.Writer
}

func (f *frames) send(kind byte, data []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := f.to.Write(append([]byte{kind, byte(len(data) >> 8), byte(len(data))}, data...))
	return err
}

func (f *frames) end(err error) {
	var text opening
	if err != nil {
		fmt.Fprint(&text, "chela: ", err)
	}
	_ = f.send(lastFrame, text) // A client that has gone needs no reason.
}

func (f *frames) stream(kind byte) io.Writer { return frameWriter{f, kind} }

type frameWriter struct {
	*frames
	kind byte
}

func (w frameWriter) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, 1<<15) {
		if err := w.send(w.kind, part); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
