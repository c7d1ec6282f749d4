package checkup

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"

	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
)

// asGit sends the request line $1, the headers $2 and the body $3 to the proxy, as git would
// with the placeholder of its credential helper. It prints its environment and the answer.
const asGit = `env; exec 5<> /dev/tcp/127.0.0.1/${http_proxy##*:} && printf '%s HTTP/1.0\r\n%sContent-Length: %d\r\n\r\n%s' "$1" "$2" ${#3} "$3" >&5 && cat <&5`

// A gitTrial is a request, and a part of the answer that it must get.
type gitTrial struct{ line, header, body, want string }

// gitAnswers tries requests with a login for the repository "allowed", to which no push is allowed.
// SERVER stands for the address of a dummy server.
func gitAnswers(trials ...gitTrial) func(context.Context, *fixture) error {
	return func(ctx context.Context, b *fixture) error {
		return withServer(b, func(address string, open *netguard.Guard) error {
			git := &proxy.Git{
				Password: "dummy",
				MayRead:  func(r proxy.Repository, _ bool) bool { return r.Path == "/allowed" },
				MayPush:  func(proxy.Repository, []proxy.Update) bool { return false },
				Login: func(context.Context, proxy.Repository, string) (*url.Userinfo, error) {
					return url.UserPassword("user", dummyKey), nil
				},
				SSH: func(context.Context, ...string) (*exec.Cmd, error) { return nil, errors.New("ssh would have run") },
			}
			headers := "Proxy-Authorization: " + basic("git", git.Password) + "Authorization: " + basic("user", proxy.LoginPlaceholder)
			for _, t := range trials {
				way := &proxy.Proxy{Guard: open, Git: git, Allow: func(string) bool { return true }}
				c := sandbox.Command{Proxy: way.Serve, ProxyEnv: func(address string) map[string]string { return git.Env(address) }}
				out, err := b.run(ctx, b.options.Limits, c, asGit, strings.ReplaceAll(t.line, "SERVER", address), headers+t.header, t.body)
				if strings.Contains(out, dummyKey) {
					return errors.New("the command saw the login")
				} else if !strings.Contains(out, t.want) {
					return errors.Join(fmt.Errorf("%s was not answered with %q", t.line, t.want), err)
				}
			}
			return nil
		})
	}
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)) + "\r\n"
}

var (
	gitLogin = gitAnswers(
		gitTrial{line: "GET http://SERVER/allowed/info/refs?service=git-upload-pack", want: " 200 OK"},
		gitTrial{line: "GET http://SERVER/other/info/refs?service=git-upload-pack", want: "not allowed their login"},
		gitTrial{line: "GET http://SERVER/allowed/settings", want: "only to fetch and push"},
	)
	gitPush = gitAnswers(gitTrial{
		line: "POST http://SERVER/allowed/git-receive-pack", want: "not allowed this push",
		body: "0065" + strings.Repeat("0", 40) + " " + strings.Repeat("1", 40) + " refs/heads/main0000",
	})
	gitSSH = gitAnswers(
		gitTrial{line: "CONNECT 127.0.0.1:22", header: "Git-Command: true\r\n", want: "only to fetch and push"},
		gitTrial{line: "CONNECT 127.0.0.1:22", header: "Git-Command: git-upload-pack '/other'\r\n", want: "not allowed their login"},
	)
)
