package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARepositoryHasOneSpelling(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:word@A.test:443/o/r.git/": "https://a.test/o/r.git",
		"https://a.test/My%20Project/_git/r":  "https://a.test/My Project/_git/r",
		"git@a.test:o/r.git":                  "git@a.test:o/r.git",
		"ssh://git@a.test:2222/o/r":           "ssh://git@a.test:2222/o/r",
		"ssh://a.test:2222/~me/r":             "[a.test:2222]:~me/r",
		"a.test:/srv/r":                       "ssh://a.test/srv/r",
	} {
		r, ok := ParseRepository(address)
		require.True(t, ok, address)
		require.Equal(t, want, r.String())
	}
	for _, address := range []string{"", "../r", "/srv/a:b", "file:///r", "ext::x", "a.test:-x", "-x@a.test:r", "-x:r", "a.test:r'", "a.test:$r", "https://a.test/a/../b", "https://a.test/a%3Fb", "ssh://a.test:0/r"} {
		_, ok := ParseRepository(address)
		require.False(t, ok, address)
	}
}

func packets(lines ...string) (text string) {
	for _, line := range lines {
		text += fmt.Sprintf("%04x%s", len(line)+4, line)
	}
	return text + "0000"
}

func TestAPushIsReadBeforeItIsPassedOn(t *testing.T) {
	var got []Update
	g := &Git{MayPush: func(_ Repository, updates []Update) bool { got = updates; return true }}
	some, none := strings.Repeat("a", 40), strings.Repeat("0", 40)
	passed := func(push string) string {
		rest, err := g.checkPush(Repository{}, strings.NewReader(push))
		if err != nil {
			return err.Error()
		}
		text, _ := io.ReadAll(rest)
		return string(text)
	}
	push := packets("shallow "+some, none+" "+some+" refs/heads/é\x00 report-status", some+" "+none+" refs/tags/v1") + "PACK"
	require.Equal(t, push, passed(push))
	require.Equal(t, []Update{{Ref: "refs/heads/é"}, {Ref: "refs/tags/v1", Delete: true}}, got)
	require.Equal(t, "0000", passed("0000"+push))
	require.Contains(t, passed(packets("push-cert\x00")), "without --signed")
	require.Contains(t, passed("0001"), "not in git's protocol")
}

func TestALoginServesOnlyGitsProtocol(t *testing.T) {
	w := newWorld(t)
	w.Git = &Git{
		Password: "git-word", MayRead: func(Repository, bool) bool { return true },
		Login: func(context.Context, Repository, string) (*url.Userinfo, error) {
			return url.UserPassword("me", key.Value), nil
		},
	}
	ask := func(method, address string) string {
		return w.get("http://unused.example.com", func(r *http.Request) {
			r.Method, r.Host, r.Header = method, "", http.Header{}
			r.URL, _ = url.Parse(address)
			r.SetBasicAuth(LoginPlaceholder, LoginPlaceholder)
		})
	}
	const refs = "://git.example.com/r/info/refs?service=git-upload-pack"
	require.Contains(t, ask("GET", "https"+refs), "200 OK")
	require.Contains(t, <-w.seen, LoginPlaceholder, "a connection that is not git's is passed through")

	transport := w.client.Transport.(*http.Transport)
	way, _ := transport.Proxy(nil)
	way.User = url.UserPassword("git", "git-word")
	answer := ask("GET", "https"+refs)
	require.Contains(t, <-w.seen, key.Value)
	require.Contains(t, answer, "not as a git repository")
	require.NotContains(t, answer, "0123456789")
	require.Contains(t, ask("POST", "https://git.example.com/r/git-upload-pack"), "has not answered as a git repository")
	require.Contains(t, ask("GET", "https://git.example.com/api/user"), "serves only to fetch and push")
	require.Contains(t, ask("GET", "http"+refs), "use the repository's https address")
	require.Empty(t, w.seen)
}
