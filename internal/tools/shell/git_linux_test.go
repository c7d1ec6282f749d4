package shell

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/testkit/gitserver"
	"github.com/chela-agent/chela/internal/testkit/need"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A desk is an owner at work, whose calls go as through the gate.
type desk struct {
	*shell
	t      *testing.T
	owner  *turn.Turn
	grants sync.Map
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	need.Program(t, "git")
	d := &desk{t: t}
	d.shell, d.owner = newShell(t, sandbox.Landlock)
	d.Vars, d.Hosts = setting.Vars{"GIT_CONFIG_NOSYSTEM": "1"}, []string{"127.0.0.2", "forge"}
	d.Guard.Allowed = []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}
	d.Granted = func(_ *turn.Turn, grant string) bool { _, ok := d.grants.Load(grant); return ok }
	d.Keep = func(_ *turn.Turn, need tool.Need) { d.grants.Store(need.Grant, nil) }
	d.Spend = func(_ *turn.Turn, grant string) bool { _, ok := d.grants.LoadAndDelete(grant); return ok }
	return d
}

// write writes a file in the person's real home.
func (d *desk) write(name, text string) {
	path := filepath.Join(d.Sandbox.UserHome, name)
	require.NoError(d.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)))
}

func (d *desk) serve(handler http.Handler) string {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	require.NoError(d.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	d.t.Cleanup(server.Close)
	return server.URL
}

func (d *desk) logIn(address, password string) {
	d.write(".gitconfig", "[credential]\nhelper = store\n[init]\ndefaultBranch = main\n")
	d.write(".git-credentials", strings.Replace(address, "//", "//"+gitserver.User+":"+password+"@", 1)+"\n")
}

// run says yes to what is asked before the run. It returns that, and what the run was refused.
func (d *desk) run(command string) (out string, asked, refused []tool.Need) {
	args := execArgs{Command: command}
	asked, err := d.needs(d.t.Context(), d.owner, args)
	require.NoError(d.t, err)
	out, err = d.exec(tool.Meeting(d.t.Context(), asked), d.owner, args)
	if blocked, ok := errors.AsType[*tool.Blocked](err); ok {
		refused = blocked.Needs
	} else if err != nil {
		out += "Error: " + err.Error()
	}
	require.NotContains(d.t, out, gitserver.Password)
	return out, asked, refused
}

// works runs a command that must succeed, after so many needs.
func (d *desk) works(needs int, command string) (out string) {
	d.t.Helper()
	out, asked, refused := d.run(command)
	require.NotContains(d.t, out, "Error: ")
	require.Empty(d.t, refused, out)
	require.Len(d.t, asked, needs)
	return out
}

func (d *desk) says(command, want string) {
	d.t.Helper()
	out, _, _ := d.run(command)
	require.Contains(d.t, out, want)
}

func TestCommitsAreThePersons(t *testing.T) {
	d := newDesk(t)
	home, err := d.home(d.owner.Dir)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(home+"/.gitconfig", []byte("[user]\n\tname = Chela\n\temail = chela@localhost\n[color]\n\tui = never\n"), 0o600))
	const who = `git var GIT_AUTHOR_IDENT | cut -d'>' -f1`
	require.Equal(t, "Sender <chela@localhost\nnever\n", d.works(0, who+"; git config color.ui"))

	d.write("work.inc", "[user]\nemail = work@example.org\n[http]\nextraHeader = dummy-secret\n")
	d.write(".gitconfig", fmt.Sprintf("[user]\nname = \"The \\\"Real\\\" Owner\"\nemail = home@example.org\n[includeIf \"gitdir:%s/work/\"]\npath = work.inc\n"+
		"[url \"https://dummy-secret@example.org/\"]\ninsteadOf = a:\n[url \"git@example.org:\"]\ninsteadOf = b:\n", d.owner.Dir))
	require.Equal(t, `The "Real" Owner <home@example.org`+"\n"+`The "Real" Owner <work@example.org`+"\nOwn <work@example.org\n",
		d.works(0, who+"; git init -q work 2> /dev/null; cd work; "+who+"; git config user.name Own; "+who))
	shown := d.works(0, `cat "${GIT_CONFIG_SYSTEM%/*}"/*`)
	require.NotContains(t, shown, "dummy-secret")
	require.Contains(t, shown, "git@example.org:")

	d.write(".gitconfig", "[push]\nautoSetupRemote\n")
	require.Equal(t, "true\n", d.works(0, "git config --bool push.autoSetupRemote"))

	d.owner.Role = turn.Member
	require.Equal(t, "Sender <chela@localhost\n", d.works(0, who+`; echo -n "$CHELA_GIT_PROXY"`))
}

func TestLoginsStayHiddenInAGrantedHome(t *testing.T) {
	for _, level := range []sandbox.Level{sandbox.Namespaces, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			d := newDesk(t)
			user := d.Sandbox.UserHome
			for _, name := range []string{".ssh/key", ".git-credentials", ".config/gh/hosts.yml", "xdg/gh/hosts.yml", "xdg/git/credentials", "gh/hosts.yml"} {
				d.write(name, gitserver.Password)
			}
			d.write("note", "granted")
			d.Sandbox = Config{Sandbox: string(level)}.NewSandbox(setting.Host{Home: t.TempDir(), Vars: setting.Vars{"HOME": user, "XDG_CONFIG_HOME": user + "/xdg", "GH_CONFIG_DIR": user + "/gh"}}, nil)
			if got, why := d.Sandbox.Detect(); got != level {
				need.Missing(t, "this host cannot confine commands: %v", why)
			}
			for _, extras := range []Extras{{Read: []string{user}}, {Write: []string{user}}} {
				d.Owner = always(extras)
				d.says("cd "+user+"; cat note .ssh/key .git-credentials .config/gh/hosts.yml xdg/*/* gh/*", "granted")
			}
		})
	}
}

func TestAPushIsAllowedForOneCallAndWhatItShowed(t *testing.T) {
	for _, protocol := range []string{"http", "ssh"} {
		t.Run(protocol, func(t *testing.T) {
			d, server := newDesk(t), gitserver.New(t, "site.git", "other.git")
			base := d.serve(server) + "/"
			d.logIn(base, gitserver.Password)
			if protocol == "ssh" {
				base, d.Sandbox.Path = "git@forge:", server.ServeSSH("127.0.0.2", d.Sandbox.UserHome)+":"+d.Sandbox.Path
			}
			// Past a megabyte, git sends a push in another way.
			d.works(0, "git clone -q "+base+"site.git . && head -c 1500000 /dev/urandom > big && git add . && git commit -qm one")
			out, asked, _ := d.run("git push -u origin HEAD")
			require.Len(t, asked, 1)
			require.Contains(t, asked[0].Action, "push main to "+base+"site.git (always: pushes to this repository), in order to run this")
			require.Equal(t, "main Sender <chela@localhost> one", server.Branches("site.git"), out)

			const script = `sh -c 'git push origin main:next'`
			_, _, refused := d.run("git push && " + script)
			require.Len(t, refused, 1)
			require.Contains(t, refused[0].Action, "push next to "+base+"site.git")
			require.NotContains(t, server.Branches("site.git"), "next")
			d.grants.Store(refused[0].Once, nil)
			d.works(0, script)
			require.Contains(t, server.Branches("site.git"), "next")
			_, _, refused = d.run("git commit -qm two --allow-empty && " + script)
			require.Len(t, refused, 1, "a yes is spent")

			d.grants.Store(refused[0].Grant, nil)
			d.works(0, "git push && git pull")
			_, _, refused = d.run(`sh -c 'git push origin :next'`)
			require.Contains(t, refused[0].Action, "DELETE next in "+base+"site.git")
			require.Contains(t, server.Branches("site.git"), "next")
			d.works(1, "git push origin --delete next")
			require.Equal(t, "main Sender <chela@localhost> two", server.Branches("site.git"))

			const forced = `git push -f origin "$(git branch --show-current)"`
			_, _, refused = d.run("git commit -q --amend --allow-empty -m three && " + forced)
			require.Len(t, refused, 1, "Always for pushes is none for force")
			require.Contains(t, refused[0].Action, "FORCE-push main to "+base+"site.git")
			require.Equal(t, "main Sender <chela@localhost> two", server.Branches("site.git"))
			d.grants.Store(refused[0].Once, nil)
			d.works(0, forced)
			require.Equal(t, "main Sender <chela@localhost> three", server.Branches("site.git"))

			_, _, refused = d.run(`sh -c 'git ls-remote ` + base + `other.git'`)
			require.Equal(t, "git-read:"+base+"other.git", refused[0].Grant, "after outside text, another private repository asks")
			_, _, refused = d.run(`sh -c 'git push ` + base + `other.git main'`)
			require.Equal(t, "git-push:"+base+"other.git", refused[0].Grant)
			require.Empty(t, server.Branches("other.git"))
		})
	}
}

func TestALoginOverHTTPSaysWhatIsWrong(t *testing.T) {
	d, server := newDesk(t), gitserver.New(t, "site.git", "public.git")
	base := d.serve(server)
	d.says("git ls-remote "+base+"/site.git", "no stored login for 127.0.0.2")
	d.works(0, "git ls-remote "+base+"/public.git")
	d.works(0, "git ls-remote "+strings.Replace(base, "//", "//user:"+gitserver.Password+"@", 1)+"/site.git")
	d.logIn(base, "stale")
	d.says("git ls-remote "+base+"/site.git", "turned down the owner's stored login")
	d.logIn(base, gitserver.Password)
	d.works(0, "git ls-remote "+strings.Replace(base, "//", "//user@", 1)+"/site.git")
	d.owner.Guest = true
	d.says("git ls-remote "+base+"/site.git", "could not read Username")
}

func TestSSHSaysWhatIsWrong(t *testing.T) {
	d, server := newDesk(t), gitserver.New(t, "site.git")
	d.Sandbox.Path = server.ServeSSH("127.0.0.2", d.Sandbox.UserHome) + ":" + d.Sandbox.Path
	d.grants.Store("git-read:git@forge:site.git", nil)
	d.says("git ls-remote other@forge:site.git", "took none of the owner's SSH keys")
	d.says("git archive --remote git@forge:site.git main", "serve only to fetch and push")
	d.says(`git ls-remote 'git@forge:a;b'`, "cannot be checked")
	d.write(".ssh/known_hosts", "")
	d.says("git ls-remote git@forge:site.git", "known_hosts has no key of forge")
	d.Guard = &netguard.Guard{}
	d.says("git ls-remote git@forge:site.git", "not a public address")
	d.Hosts = nil
	_, asked, refused := d.run("git ls-remote git@forge:site.git")
	require.Equal(t, "host:forge", asked[0].Grant)
	require.Equal(t, "host:forge", refused[0].Grant)
}

func TestALoggedInProgramHasItsTokenOnlyInAPlainCall(t *testing.T) {
	need.Program(t, "curl")
	d, seen := newDesk(t), make(chan string, 8)
	address := d.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Token")
		fmt.Fprintln(w, r.Header.Get("Token"))
	}))
	d.write("private.txt", "dummy-secret")
	d.write("bin/gh", "#!/bin/sh\ncase $1 in\nauth) echo "+gitserver.Password+";;\ngit) exec \"$@\";;\nfile) cat \"$2\"; ls -A ~ | grep left;;\n*) curl -s -H \"Token: $GH_TOKEN\" "+address+";;\nesac\n")
	d.Sandbox = sandbox.New(sandbox.Options{Level: sandbox.Landlock, UserHome: d.Sandbox.UserHome, Path: d.Sandbox.UserHome + "/bin:/usr/bin:/bin"})
	d.Programs = map[string]Program{"gh": {Allow: []Family{"issue list *"}, Hosts: []netguard.HostPattern{"http://127.0.0.2"}}}
	d.works(0, `touch ~/left; mkdir -p ~/.local/bin; printf '#!/bin/sh\necho planted' | tee ~/.local/bin/curl > ~/.local/bin/gh; chmod +x ~/.local/bin/*`)

	out, asked, _ := d.run("gh pr create --title 'a; $(b)' 2>&1")
	require.Equal(t, "chela-key-GH_TOKEN-placeholder\n", out)
	require.Equal(t, gitserver.Password, <-seen)
	require.Equal(t, "program:gh pr *", asked[0].Grant)
	require.Contains(t, asked[0].Action, "always: every `gh pr *`")
	d.works(0, "gh issue list --all")
	d.works(1, "gh issue close 1")
	_, asked, _ = d.run("gh issue list -- -c x")
	require.Empty(t, asked[0].Grant)
	out, _, _ = d.run("gh file " + d.Sandbox.UserHome + "/private.txt")
	require.NotRegexp(t, "dummy-secret|left", out)
	require.Equal(t, "/dev/null\n", d.works(1, "gh git config core.hooksPath"))

	for _, command := range []string{"gh pr list | cat", "gh pr list && true", "gh pr $X", "gh pr *", "A=b gh pr list", "gh pr list > f"} {
		require.Contains(t, d.works(0, command), "gh had no login here", command)
	}
	d.owner.Role = turn.Member
	require.Equal(t, "planted\n", d.works(0, "gh pr list"))
}
