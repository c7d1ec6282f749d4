// Package gitserver serves real git repositories on the loopback, over HTTP with a login and over SSH.
package gitserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/chela-agent/chela/internal/testkit/need"
)

// The login that the HTTP server wants.
const (
	User     = "user"
	Password = "dummy-git-password"
)

// A Server has bare repositories in a folder.
type Server struct {
	t   *testing.T
	dir string
}

// New returns a server with empty repositories. One whose name starts with "public" can be read by all.
func New(t *testing.T, names ...string) *Server {
	need.Program(t, "git")
	s := &Server{t, t.TempDir()}
	for _, name := range names {
		s.Git("init", "-q", "--bare", "--template=", "-b", "main", name)
	}
	return s
}

// Git runs git in the server's folder.
func (s *Server) Git(args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	require.NoError(s.t, err, string(out))
	return strings.TrimSpace(string(out))
}

// Branches lists a repository's branches, each with the author and subject of its last commit.
func (s *Server) Branches(name string) string {
	return s.Git("-C", name, "branch", "--format=%(refname:short) %(authorname) %(authoremail) %(subject)")
}

// ServeHTTP is git http-backend behind a login.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	public := strings.HasPrefix(r.URL.Path, "/public") && !strings.Contains(r.RequestURI, "receive-pack")
	if !public && (user != User || password != Password) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "Log in.", http.StatusUnauthorized)
		return
	}
	r.TransferEncoding = nil // The package cgi refuses a chunked body, which git reads to its end.
	git, _ := exec.LookPath("git")
	(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + user}}).ServeHTTP(w, r)
}

// ServeSSH serves on an address of the loopback, which the ssh config in home calls "forge". The
// ssh in the folder that it returns is the real one with that config, since ssh ignores $HOME.
func (s *Server) ServeSSH(host, home string) (bin string) {
	need.Program(s.t, "ssh")
	listener, err := net.Listen("tcp", host+":0")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = listener.Close() })
	hostKey, _ := s.newKey()
	userKey, userFile := s.newKey()
	program, _ := exec.LookPath("ssh")
	dir, bin := filepath.Join(home, ".ssh"), filepath.Join(home, "ssh-bin")
	for path, text := range map[string]string{
		dir + "/key":         userFile,
		dir + "/known_hosts": knownhosts.Line([]string{listener.Addr().String()}, hostKey.PublicKey()) + "\n",
		dir + "/config": fmt.Sprintf("Host forge\nHostName %s\nPort %d\nHost *\nIdentityFile %[3]s/key\nIdentitiesOnly yes\nUserKnownHostsFile %[3]s/known_hosts\n",
			host, listener.Addr().(*net.TCPAddr).Port, dir),
		bin + "/ssh": fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", program, dir),
	} {
		require.NoError(s.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if c.User() != "git" || !slices.Equal(key.Marshal(), userKey.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostKey)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serveConnection(conn, config)
		}
	}()
	return bin
}

func (s *Server) newKey() (_ ssh.Signer, file string) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(s.t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(s.t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(s.t, err)
	return signer, string(pem.EncodeToMemory(block))
}

func (s *Server) serveConnection(conn net.Conn, config *ssh.ServerConfig) {
	defer func() { _ = conn.Close() }()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for asked := range channels {
		if channel, requests, err := asked.Accept(); err == nil {
			s.serveSession(channel, requests)
		}
	}
}

func (s *Server) serveSession(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer func() { _ = channel.Close() }()
	env := []string{"PATH=" + os.Getenv("PATH")}
	for r := range requests {
		var variable struct{ Name, Value string }
		var run struct{ Command string }
		if r.Type == "env" && ssh.Unmarshal(r.Payload, &variable) == nil {
			env = append(env, variable.Name+"="+variable.Value)
			continue
		} else if r.Type != "exec" || ssh.Unmarshal(r.Payload, &run) != nil || !strings.HasPrefix(run.Command, "git-") {
			s.t.Errorf("the SSH server was asked for %s %q", r.Type, r.Payload)
			return
		}
		_ = r.Reply(true, nil)
		service, path, _ := strings.Cut(strings.TrimPrefix(run.Command, "git-"), " ")
		cmd := exec.Command("git", service, strings.Trim(path, "'/"))
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, env, channel, channel.Stderr()
		input, _ := cmd.StdinPipe() // Run would fail too.
		go func() {
			_, _ = io.Copy(input, channel)
			_ = input.Close()
		}()
		_ = cmd.Run()
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{uint32(cmd.ProcessState.ExitCode())}))
		return
	}
}
