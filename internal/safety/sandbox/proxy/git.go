package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// Git lends a person's logins to a program's git, which is not trusted. They never enter the
// sandbox, and serve only to fetch from and push to the repositories that are allowed.
type Git struct {
	// Password marks the connections that are git's, with the user name "git". Only those have
	// their TLS ended, and no other command on the same loopback knows it.
	Password string
	// MayRead is asked before a login is used for a repository. pushing says that a push is to follow.
	MayRead func(r Repository, pushing bool) bool
	// MayPush is asked before any push, with or without a login.
	MayPush func(Repository, []Update) bool
	// Login returns the login for a repository over HTTP. user may be empty.
	Login func(ctx context.Context, r Repository, user string) (*url.Userinfo, error)
	// SSH returns the command that runs the person's ssh.
	SSH func(ctx context.Context, args ...string) (*exec.Cmd, error)
}

// The two programs that a git server runs.
const uploadPack, receivePack = "git-upload-pack", "git-receive-pack"

// LoginPlaceholder is the name and the password that git sends where the person's belong.
const LoginPlaceholder = "chela-login-placeholder"

// credentialHelper keeps a user name that the repository's address has.
const credentialHelper = `!f() { test "$1" = get || return 0; grep ^username= || echo username=` + LoginPlaceholder + `; echo password=` + LoginPlaceholder + `; }; f`

// Env returns the variables that lead git to the proxy at an address. settings are further
// names and values for its config, in turn.
func (g *Git) Env(address string, settings ...string) map[string]string {
	way := (&url.URL{Scheme: "http", User: url.UserPassword("git", g.Password), Host: address}).String()
	env := map[string]string{"GIT_TERMINAL_PROMPT": "0", proxyVariable: way}
	settings = append([]string{"http.proxy", way, "http.proxyAuthMethod", "basic", "credential.helper", credentialHelper}, settings...)
	for i := 0; i < len(settings); i += 2 {
		env[fmt.Sprint("GIT_CONFIG_KEY_", i/2)], env[fmt.Sprint("GIT_CONFIG_VALUE_", i/2)] = settings[i], settings[i+1]
	}
	env["GIT_CONFIG_COUNT"] = strconv.Itoa(len(settings) / 2)
	if command, err := roleCommand(sshRole); err == nil {
		env["GIT_SSH_COMMAND"], env["GIT_SSH_VARIANT"] = "f() { IFS='\n'; "+argsVariable+`="$*" `+command+"; }; f", "ssh"
	}
	return env
}

func notReadable(r Repository) error {
	return fmt.Errorf("the owner has not allowed their login to be used for %s", r)
}

// An Update is what a push does to one ref.
type Update struct {
	Ref    string
	Delete bool
}

// maxUpdateBytes holds the updates of about 30,000 refs.
const maxUpdateBytes = 4 << 20

var (
	updateLine  = lazy.Regexp(`^(?:[0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) (refs/[^\pC\pZ]+)(?:\x00[ -~]*)?\n?$`)
	shallowLine = lazy.Regexp(`^shallow [0-9a-f]{40,64}\n?$`)
)

// checkPush reads the updates with which a push begins. If they are allowed, it returns all of
// the push that may go to the server.
func (g *Git) checkPush(r Repository, push io.Reader) (io.Reader, error) {
	var head bytes.Buffer
	var updates []Update
	for lines := io.TeeReader(push, &head); ; {
		line, err := readPacket(lines)
		match := updateLine().FindStringSubmatch(line)
		switch {
		case err != nil:
			return nil, fmt.Errorf("the push is not in git's protocol: %w", err)
		case head.Len() > maxUpdateBytes:
			return nil, errors.New("the push names over 4 MiB of refs; push fewer at a time")
		case match != nil:
			updates = append(updates, Update{Ref: match[2], Delete: strings.Trim(match[1], "0") == ""})
		case shallowLine().MatchString(line):
		case line != "":
			return nil, errors.New("the push is signed or malformed, so what it changes cannot be told; push without --signed")
		case len(updates) == 0:
			return &head, nil // Git has nothing to push, or tries its login.
		case !g.MayPush(r, updates):
			return nil, fmt.Errorf("the owner has not allowed this push to %s", r)
		default:
			return io.MultiReader(&head, push), nil
		}
	}
}

// readPacket reads one line of git's protocol. The packet that ends a list gives "".
func readPacket(r io.Reader) (string, error) {
	var digits [4]byte
	if _, err := io.ReadFull(r, digits[:]); err != nil {
		return "", err
	}
	length, err := strconv.ParseUint(string(digits[:]), 16, 16)
	if err != nil || length > 0 && length <= 4 {
		return "", fmt.Errorf("%q is not a packet's length", digits)
	} else if length == 0 {
		return "", nil
	}
	line := make([]byte, length-4)
	_, err = io.ReadFull(r, line)
	return string(line), err
}
