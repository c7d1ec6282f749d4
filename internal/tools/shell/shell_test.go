package shell

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/testkit/need"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

func init() { reexec.Dispatch(sandbox.Roles()...) }

func always(e Extras) func(*turn.Turn) Extras { return func(*turn.Turn) Extras { return e } }

func newShell(t *testing.T, level sandbox.Level) (*shell, *turn.Turn) {
	box := sandbox.New(sandbox.Options{Level: level, Path: "/usr/bin:/bin", UserHome: t.TempDir()})
	if got, why := box.Detect(); got != level {
		need.Missing(t, "this host cannot confine commands: %v", why)
	}
	return &shell{Options: Options{
		Sandbox: box, Jobs: &Jobs{}, Timeout: time.Minute, OutputBytes: 1 << 20, Homes: t.TempDir(),
		Guard:   &netguard.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}},
		Granted: func(*turn.Turn, string) bool { return false }, Owner: always(Extras{}),
		NameOf: func(*turn.Turn) string { return "Sender" }, Keep: func(*turn.Turn, tool.Need) {}, Spend: func(*turn.Turn, string) bool { return false },
	}, authority: sync.OnceValues(proxy.NewAuthority)}, &turn.Turn{Request: turn.Request{Authority: turn.Authority{Role: turn.Owner}}, Dir: t.TempDir()}
}

func TestOnlyAddressesThatAreFetchedNameAHost(t *testing.T) {
	for command, want := range map[string]string{
		`curl -fsSL https://A.test/x?y=1 | jq .`:                           "a.test",
		`x=$(curl -s "https://a.test/$id") && wget -qO- b.test/f`:          "a.test b.test",
		`curl -d https://text.test -H 'Referer: x.test' -o out.txt a.test`: "a.test",
		`git -C d clone https://user@a.test:8443/r.git`:                    "a.test",
		`python3 -m pip install --index-url=https://a.test/simple x`:       "a.test",
		`curl "https://a.test$rest"`:                                       "",
		`echo curl https://a.test > notes.txt`:                             "",
		`git commit -m https://a.test -m clone`:                            "",
		"cat <<EOF\ncurl https://a.test\nEOF":                              "",
	} {
		require.Equal(t, want, strings.Join(parse(command).hosts(), " "), command)
	}
	require.False(t, parse("curl --version; git status").usesNetwork())
	require.True(t, parse("pip install x").usesNetwork())
}

func TestAGrantCoversOneStaticCommand(t *testing.T) {
	s, owner := newShell(t, sandbox.None)
	require.NoError(t, os.WriteFile(filepath.Join(owner.Dir, "ls"), []byte("#!/bin/sh\n"), 0o755))
	require.NoError(t, os.Symlink("/bin/ls", filepath.Join(owner.Dir, "link")))
	grant := func(args execArgs) string {
		needs, err := s.needs(t.Context(), owner, args)
		require.NoError(t, err)
		require.Len(t, needs, 1)
		return needs[0].Grant
	}
	seen := map[string]bool{"": true}
	for _, args := range []execArgs{
		{Command: "ls"}, {Command: "ls -a"}, {Command: "ls; touch x"}, {Command: "ls 2>&1 | wc -l"}, {Command: "ls", Workdir: "/"},
		{Command: "ls", Env: map[string]string{"TZ": "UTC"}}, {Command: "echo 'https://a.test/*'"},
	} {
		require.False(t, seen[grant(args)], args)
		seen[grant(args)] = true
	}
	require.True(t, seen[grant(execArgs{Command: "ls", Timeout: 5})])
	for _, command := range []string{
		"ls $(touch x)", "ls `touch x`", "ls $X", "ls *", "ls <(touch x)", "env sh -c ls", "sh -c ls", "eval ls", `e\val ls`, "./ls", owner.Dir + "/ls", owner.Dir + "/link",
		"PATH=. ls", "export PATH=.; ls", "ls() { touch x; }; ls", "cd /; ls", "ls > x", "ls &", "git status", "ls '", "",
	} {
		require.Empty(t, grant(execArgs{Command: command}), command)
	}
	require.Empty(t, grant(execArgs{Command: "ls", Env: map[string]string{"PATH": "."}}))
	s.Sandbox = sandbox.New(sandbox.Options{Level: sandbox.None, Path: owner.Dir + "/bin:/usr/bin:/bin"})
	require.Empty(t, grant(execArgs{Command: "ls"}))
}

func TestLeavingTheSandboxIsTheOwnersAndShowsAll(t *testing.T) {
	s, who := newShell(t, sandbox.Landlock)
	s.Owner = always(Extras{Env: map[string]string{"SKILL": "dummy"}})
	t.Setenv("INHERITED", "dummy")
	args := execArgs{Command: "env #\u202e\r", Workdir: "/", Env: map[string]string{"A": "b"}, Elevated: true}
	needs, err := s.needs(t.Context(), who, args)
	require.NoError(t, err)
	require.Equal(t, []tool.Need{{Action: "run this outside the sandbox, in \"/\", with \"A=b\":\nenv #\\u202e\\r"}}, needs)
	out, err := s.exec(t.Context(), who, args)
	require.NoError(t, err)
	require.Contains(t, out, "A=b")
	require.NotContains(t, out, "dummy")

	needs, _ = s.needs(t.Context(), who, execArgs{Command: "date"})
	require.Empty(t, needs, "a command without a network stays at home, also after outside text")
	needs, _ = s.needs(t.Context(), who, execArgs{Command: "curl a.test"})
	require.Contains(t, needs[0].Action, "connect to a.test for the rest of this conversation")

	who.Role = turn.Member
	_, err = s.exec(t.Context(), who, args)
	require.ErrorContains(t, err, "only the owner's may")
}

func TestOnlyTheOwnerGetsFoldersAndKeys(t *testing.T) {
	s, who := newShell(t, sandbox.Namespaces)
	granted := t.TempDir()
	s.Owner = always(Extras{Write: []string{granted}, Env: map[string]string{"PLAIN": "plain"}, Keys: []proxy.Key{{Name: "KEY", Value: "dummy"}}})
	args := execArgs{Command: "echo $PLAIN $KEY; touch " + granted + "/f 2> /dev/null"}
	out, err := s.exec(t.Context(), who, args)
	require.NoError(t, err)
	require.Equal(t, "plain chela-key-KEY-placeholder\n", out)
	who.Role = turn.Member
	out, err = s.exec(t.Context(), who, args)
	require.Error(t, err)
	require.Equal(t, "\n", out)
}

func TestANewHostBlocksUntilItIsGranted(t *testing.T) {
	need.Program(t, "curl")
	s, owner := newShell(t, sandbox.Namespaces)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "page") }))
	defer server.Close()
	args := execArgs{Command: "curl -sf --noproxy '' " + server.URL}
	action := fmt.Sprintf("connect to 127.0.0.1 for the rest of this conversation, which lets commands send it what they can read, in order to run this in the sandbox, in %q:\n%s", owner.Dir, args.Command)
	want := []tool.Need{{Action: action, Grant: "host:127.0.0.1", Lasting: true}}
	needs, err := s.needs(t.Context(), owner, args)
	require.NoError(t, err)
	require.Equal(t, want, needs)

	var blocked *tool.Blocked
	_, err = s.exec(t.Context(), owner, args)
	require.ErrorAs(t, err, &blocked)
	require.Equal(t, want, blocked.Needs)
	require.False(t, owner.Outside.Seen())

	s.Granted = func(_ *turn.Turn, grant string) bool { return grant == want[0].Grant }
	out, err := s.exec(t.Context(), owner, args)
	require.NoError(t, err)
	require.Equal(t, "page", out)
	require.True(t, owner.Outside.Seen())

	owner.Role = turn.Member
	out, err = s.exec(t.Context(), owner, args)
	require.Error(t, err, "the allowed ranges are the owner's")
	require.NotContains(t, out, "page")
}

func TestEndlessOutputIsBounded(t *testing.T) {
	s, owner := newShell(t, sandbox.Namespaces)
	out, err := s.exec(t.Context(), owner, execArgs{Command: "yes | head -c 20M; echo end"})
	require.NoError(t, err)
	require.Less(t, len(out), s.OutputBytes+tailBytes+100)
	require.True(t, strings.HasSuffix(out, "end\n"))
}
