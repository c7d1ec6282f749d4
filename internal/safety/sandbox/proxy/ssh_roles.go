package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/reexec"
)

const proxyVariable, argsVariable, socketVariable = "CHELA_GIT_PROXY", "CHELA_SSH_ARGS", "CHELA_SSH_SOCKET"

var (
	// sshRole takes the place of ssh in the sandbox. It has no rights, and only passes git's wish on.
	sshRole = reexec.Register(reexec.Role{Name: "chela-git-ssh", Main: reporting(askForSSH)})
	// relayRole is the ProxyCommand of the person's ssh, outside the sandbox.
	relayRole = reexec.Register(reexec.Role{Name: "chela-ssh-relay", Main: reporting(relay)})
)

// Programs returns the files that a sandbox must show for git to use SSH.
func (*Git) Programs() []string {
	argv, err := sshRole.Argv()
	if err != nil {
		return nil
	}
	return argv[:1]
}

// roleCommand returns a role's command line, for a shell.
func roleCommand(role reexec.Role) (string, error) {
	argv, err := role.Argv()
	if err != nil {
		return "", err
	}
	return "'" + strings.ReplaceAll(argv[0], "'", `'\''`) + "' " + argv[1], nil
}

func reporting(job func() error) func([]string) int {
	return func([]string) int {
		if err := job(); err != nil {
			fmt.Fprintln(os.Stderr, strings.TrimSpace(err.Error()))
			return 255
		}
		return 0
	}
}

func relay() error {
	conn, err := net.Dial("unix", os.Getenv(socketVariable))
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.Close()
	}()
	_, _ = io.Copy(os.Stdout, conn) // ssh reports a connection that breaks.
	return nil
}

// sshRequest makes a request of the arguments that git gives to ssh. Of the options, only the port counts.
func sshRequest(args []string) (*http.Request, error) {
	if len(args) < 2 {
		return nil, errors.New("chela: this takes the place of ssh only for git")
	}
	options, host, header := args[:len(args)-2], args[len(args)-2], http.Header{commandHeader: args[len(args)-1:]}
	if at := strings.LastIndex(host, "@"); at >= 0 {
		header.Set(userHeader, host[:at])
		host = host[at+1:]
	}
	if i := slices.Index(options, "-p"); i >= 0 && i+1 < len(options) {
		header.Set(portHeader, options[i+1])
	}
	header.Set("Git-Protocol", os.Getenv("GIT_PROTOCOL"))
	return &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: net.JoinHostPort(host, "22")}, Header: header}, nil
}

func askForSSH() error {
	request, err := sshRequest(strings.Split(os.Getenv(argsVariable), "\n"))
	if err != nil {
		return err
	}
	way, err := url.Parse(os.Getenv(proxyVariable))
	if err != nil {
		return err
	}
	password, _ := way.User.Password()
	request.Header.Set("Proxy-Authorization", basic("git", password))
	conn, err := net.Dial("tcp", way.Host)
	if err != nil {
		return err
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	answers := bufio.NewReader(conn)
	response, err := http.ReadResponse(answers, request)
	if err != nil {
		return err
	}
	defer func() { _, _ = conn.Close(), response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, err := io.ReadAll(response.Body)
		return errors.Join(errors.New(string(reason)), err)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin) // The last frame says what has gone wrong.
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	return showFrames(answers)
}

func showFrames(from io.Reader) error {
	for {
		var head [3]byte
		if _, err := io.ReadFull(from, head[:]); err != nil {
			return fmt.Errorf("chela: the connection to the proxy broke: %w", err)
		}
		var reason strings.Builder
		to := io.Writer(&reason)
		switch head[0] {
		case stdoutFrame:
			to = os.Stdout
		case stderrFrame:
			to = os.Stderr
		}
		if _, err := io.CopyN(to, from, int64(head[1])<<8|int64(head[2])); err != nil {
			return err
		} else if reason.Len() > 0 {
			return errors.New(reason.String())
		} else if head[0] == lastFrame {
			return nil
		}
	}
}
