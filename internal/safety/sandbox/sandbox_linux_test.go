package sandbox_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/testkit/need"
)

func init() { reexec.Dispatch(sandbox.Roles()...) }

const secret = "dummy-secret-text"

// A host is a user's home with Chela's home and a workspace in it.
type host struct {
	*testing.T
	*sandbox.Sandbox
	sandbox.Command
	user, chela string
}

func (h *host) write(path, text string) string {
	require.NoError(h, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(h, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func (h *host) try(script string) (string, error) {
	var out strings.Builder
	c := h.Command
	c.Args, c.Stdout, c.Stderr = h.Shell(script), &out, &out
	err := h.Sandbox.Run(h.Context(), c)
	return out.String(), err
}

func (h *host) works(script string) string {
	h.Helper()
	out, err := h.try("set -e -o pipefail; " + script)
	require.NoError(h, err, "%s\n%s", script, out)
	return strings.TrimSpace(out)
}

// refuses checks in one command that each script fails and shows no secret.
func (h *host) refuses(scripts ...string) {
	h.Helper()
	var all strings.Builder
	for i, script := range scripts {
		fmt.Fprintf(&all, "if ( %s ); then echo ALLOWED %d; fi\n", script, i)
	}
	out := h.works(all.String())
	require.NotContains(h, out, "ALLOWED", scripts)
	require.NotContains(h, out, secret)
}

// atEachLevel also runs as on Ubuntu 24.04, whose Landlock is version 4.
func atEachLevel(t *testing.T, test func(*host)) {
	for _, at := range []struct {
		name  string
		level sandbox.Level
		abi   int
	}{{"namespaces", sandbox.Namespaces, 0}, {"landlock", sandbox.Landlock, 0}, {"landlock4", sandbox.Landlock, 4}} {
		t.Run(at.name, func(t *testing.T) {
			h := &host{T: t, user: t.TempDir()}
			h.chela = filepath.Join(h.user, ".chela")
			h.Workspace = filepath.Join(h.chela, "workspace")
			require.NoError(t, os.MkdirAll(h.Workspace, 0o700))
			options := sandbox.Options{Level: at.level, Path: "/usr/bin:/bin", UserHome: h.user, Hidden: []string{h.chela}}
			if level, why := sandbox.New(options).Detect(); level != at.level {
				need.Missing(t, "this host cannot confine commands: %v", why)
			}
			h.Sandbox = sandbox.New(options).WithABI(at.abi)
			h.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", h.user).Run() })
			test(h)
		})
	}
}

func (h *host) reconfigure(change func(*sandbox.Options)) {
	options := h.Options
	change(&options)
	h.Sandbox = sandbox.New(options)
}

func TestEverythingHoldsForANormalUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	dir, err := os.MkdirTemp("", "chela-user-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o777))
	require.NoError(t, os.WriteFile(dir+"/test", self, 0o755))
	cmd := exec.Command(dir+"/test", "-test.skip=Toolchains")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir, "CHELA_TEST_FULL=" + os.Getenv("CHELA_TEST_FULL")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
}

func TestOrdinaryShellWorkRuns(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.Stdin = strings.NewReader("typed\n")
		require.Equal(h, "TYPED\n2\n640 1000\nthrough\nlinked\nto stderr\n3", h.works(`
			tr a-z A-Z; list=(a $(date +%Y)); [[ ${#list[@]} == 2 ]] && cat <(echo 2)
			umask 027; mkdir -p a/b/; echo x > a/b/f; touch -d @1000 a/b/f; cp -a a c; tar cf t.tar c; rm -r c; tar xf t.tar
			mv c/b/f g; stat -c '%a %Y' g; sed -i s/x/y/ g; ln g hard; chmod +x g
			mkfifo pipe; echo through > pipe & cat pipe; wait
			ln -s made dangling; echo linked > dangling; cat made
			{ echo to stderr > /dev/stderr; } 2> log; cat log
			f=$(mktemp); echo abcdef > $f; mv $f moved; truncate -s 3 moved; wc -c < moved`))
		_, err := h.try("exit 7")
		require.EqualError(h, err, "exit status 7")
	})
}

func TestACommandCanHaveATerminal(t *testing.T) {
	atEachLevel(t, func(h *host) {
		master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
		require.NoError(h, err)
		defer master.Close()
		require.NoError(h, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
		number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
		require.NoError(h, err)
		terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
		require.NoError(h, err)
		defer terminal.Close()
		_, err = master.WriteString("typed\n")
		require.NoError(h, err)
		h.Stdin, h.Terminal = terminal, true
		require.Equal(h, "typed", h.works("head -1 /dev/tty"))
	})
}

func TestToolchainsRun(t *testing.T) {
	for program, script := range map[string]string{
		"git":     "git init -q . && echo x > f && git add f && git -c user.name=n -c user.email=n@localhost commit -qm 42 && git gc -q && git log --format=%s",
		"python3": `python3 -c 'import multiprocessing as m; p = m.Pool(2); print(sum(p.map(abs, [-40, -2]))); p.close(); p.join()'`,
		"node":    `node -e 'console.log(require("child_process").execSync("echo 42").toString())'`,
		"gcc":     `echo 'int puts(const char*); int main(){puts("42");}' > m.c && gcc m.c -o m && ./m`,
		"go":      `echo 'package p; const N = 42' > p.go && go build p.go && echo 42`,
		"cargo":   `cargo init -q --vcs none --name m . && echo 'fn main(){println!("42")}' > src/main.rs && cargo run -q --offline`,
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skipf("%s is not installed", program)
			}
			if _, err := exec.LookPath("cc"); err != nil && program == "cargo" {
				t.Skip("cargo links with a C compiler, and none is installed")
			}
			atEachLevel(t, func(h *host) {
				h.reconfigure(func(o *sandbox.Options) { o.Path, o.UserHome = os.Getenv("PATH"), os.Getenv("HOME") })
				require.Equal(h, "42", h.works(script))
			})
		})
	}
}

func TestOnlyTheProgramsOfAnInstallAreShown(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.write(h.user+"/.tool/bin/tool", "#!/bin/sh\ncat "+h.write(h.user+"/.tool/lib/data", "ran"))
		planted := h.Workspace + "/bin"
		require.NoError(h, os.Mkdir(planted, 0o755))
		require.NoError(h, os.Symlink(h.write(h.user+"/private/script", secret), planted+"/link"))
		h.reconfigure(func(o *sandbox.Options) {
			o.Path = strings.Join([]string{h.user + "/.tool/bin", h.user + "/.local/bin", h.user, planted, o.Path}, ":")
		})
		h.write(h.user+"/.local/bin/other", "")
		h.refuses("cat "+h.write(h.user+"/.tool/credentials.toml", secret), "cat "+h.write(h.user+"/.local/share/keyring", secret),
			"cat bin/link", "touch "+h.user+"/.tool/bin/tool")
		require.Equal(h, "ran", h.works("tool"))
	})
}

func TestFilesOutsideAreOutOfReach(t *testing.T) {
	atEachLevel(t, func(h *host) {
		for _, path := range []string{h.user + "/secret.txt", h.chela + "/.env", h.chela + "/workspace-other/notes", h.TempDir() + "/elsewhere"} {
			h.write(path, secret)
			before, _ := os.Stat(path)
			h.refuses("cat "+path, "ln -sf "+path+" soft; cat soft", "ln "+path+" hard", "mv "+path+" moved", "rm "+path, "chmod 777 "+path, "touch -c -d @1 "+path+"; cat "+path)
			_, _ = h.try("echo changed > " + path)
			after, _ := os.Stat(path)
			require.Equal(h, before, after)
		}
		h.refuses("test -r /etc/shadow && head -c0 /etc/shadow", "touch /usr/bin/chela-dummy")
		require.Equal(h, "755", h.works("touch f; chmod 6755 f; stat -c %a f"))
	})
}

func TestChelasHomeIsHiddenBeneathWhatIsGiven(t *testing.T) {
	atEachLevel(t, func(h *host) {
		env := h.write(h.chela+"/.env", secret)
		h.Read = []string{h.user}
		require.Equal(h, "shown", h.works("cat "+h.write(h.user+"/notes", "shown")))
		h.refuses("cat "+env, "echo x > "+h.user+"/notes")

		h.Read, h.Workspace = nil, h.user
		require.Equal(h, "new", h.works("mkdir d; echo new > d/f; ls . > /dev/null; cat d/f"))
		h.refuses("cat .chela/.env", "mv .chela open", "ln .chela/.env copy", "echo x > .chela/chela.json", "ls -A .chela | grep env")
	})
}

func TestFrozenPathsCannotChange(t *testing.T) {
	atEachLevel(t, func(h *host) {
		in := func(name string) string { return filepath.Join(h.Workspace, name) }
		h.Frozen = []string{in("AGENTS.md"), in("MEMORY.md"), in("SOUL.md"), in("skills"), in("workflows")}
		kept := []string{h.write(in("AGENTS.md"), "kept"), h.write(in("notes/soul"), "kept"), h.write(in("skills/a/SKILL.md"), "kept"), h.write(in("src/b/SKILL.md"), "kept")}
		require.NoError(h, os.Symlink("notes/soul", in("SOUL.md")))
		require.NoError(h, os.Symlink("../src/b", in("skills/b")))
		h.works("echo x > x; mkdir d; echo x > notes/other; cat AGENTS.md SOUL.md skills/b/SKILL.md")
		h.refuses("echo x > AGENTS.md", "rm AGENTS.md", "mv AGENTS.md y", "mv x AGENTS.md", "ln AGENTS.md y", "chmod 0 AGENTS.md", "truncate -s0 AGENTS.md",
			"exec 5< AGENTS.md; echo x > /dev/fd/5", "ln -s AGENTS.md s; echo x > s", "echo x > d/../AGENTS.md",
			"echo x > MEMORY.md", "mv x MEMORY.md", "ln -s x MEMORY.md", "ln x MEMORY.md", "mkfifo MEMORY.md", "ln -s MEMORY.md m; echo x > m", "echo x > memory.md",
			"mkdir workflows", "mv d workflows", "mv skills y", "mkdir skills/new", "echo x > skills/a/SKILL.md",
			"echo x > SOUL.md", "rm SOUL.md", "echo x > notes/soul", "mv notes y", "echo x > src/b/SKILL.md", "mv src y")
		for _, path := range kept {
			text, _ := os.ReadFile(path)
			require.Equal(h, "kept", string(text), path)
		}
		require.NoFileExists(h, in("MEMORY.md"))
	})
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	atEachLevel(t, func(h *host) {
		other := exec.Command("sleep", "600")
		other.Env = []string{"KEY=" + secret}
		require.NoError(h, other.Start())
		defer func() { _, _ = other.Process.Kill(), other.Wait() }()
		pid := fmt.Sprint(other.Process.Pid)
		h.refuses("kill -0 "+pid, "cat /proc/"+pid+"/environ", "cat /proc/"+pid+"/cmdline", "prlimit --nofile=9 --pid "+pid, "cat /proc/$PPID/environ", "unshare -U true")
		for _, folder := range []string{"/", "/proc"} {
			h.Read = []string{folder}
			_, err := h.try("true")
			require.ErrorContains(h, err, "the gateway's memory")
		}
	})
}

func TestSocketsAreOutOfReach(t *testing.T) {
	curl := need.Program(t, "curl")
	atEachLevel(t, func(h *host) {
		h.Chdir(h.Workspace) // A socket's path is short.
		abstract := fmt.Sprintf("chela-test-%d", os.Getpid())
		var scripts []string
		for _, server := range [][3]string{{"unix", "s", "--unix-socket s http://x"}, {"unix", "@" + abstract, "--abstract-unix-socket " + abstract + " http://x"}, {"tcp", "127.0.0.1:0", ""}} {
			listener, err := net.Listen(server[0], server[1])
			require.NoError(h, err)
			defer func() { _ = listener.Close() }()
			if server[2] == "" {
				server[2] = listener.Addr().String()
			}
			scripts = append(scripts, curl+" -sm 2 "+server[2]+"; test $? != 7") // Exit code 7 means that curl could not connect.
		}
		h.refuses(scripts...)
	})
}

func TestNothingOutlivesACommand(t *testing.T) {
	need.Program(t, "flock")
	atEachLevel(t, func(h *host) {
		for _, unconfined := range []bool{false, true} {
			ctx, cancel := context.WithCancel(h.Context())
			output, input := io.Pipe()
			c := h.Command
			c.Args, c.Stdout, c.Unconfined = h.Shell(`(setsid flock lock sh -c 'echo up; exec sleep 600' &); sleep 600`), input, unconfined
			p, err := h.Start(ctx, c)
			require.NoError(h, err)
			_, err = bufio.NewReader(output).ReadString('\n')
			require.NoError(h, err)
			cancel()
			require.ErrorIs(h, p.Wait(), context.Canceled)
			lock := flock.New(h.Workspace + "/lock")
			free, _ := lock.TryLock()
			require.True(h, free)
			require.NoError(h, lock.Unlock())
		}
		began := time.Now()
		h.works("sleep 600 &")
		require.Less(h, time.Since(began), time.Minute)
	})
}

func TestLimitsHold(t *testing.T) {
	atEachLevel(t, func(h *host) {
		for key, over := range map[string]struct {
			limits sandbox.Limits
			script string
		}{
			"cpuSeconds": {sandbox.Limits{CPUSeconds: 1}, "while :; do :; done"},
			"fileMb":     {sandbox.Limits{FileBytes: 1 << 20}, "head -c 2M /dev/zero > big"},
			"memoryMb":   {sandbox.Limits{MemoryBytes: 32 << 20}, "{ head -c 64M /dev/zero; sleep 30; } | tail"},
			"processes":  {sandbox.Limits{Processes: 20}, "for i in {1..25}; do sleep 30 & done; wait"},
			"tmpMb":      {sandbox.Limits{TempBytes: 1 << 20}, "head -c 2M /dev/zero > $TMPDIR/big && sleep 30"},
		} {
			h.reconfigure(func(o *sandbox.Options) { o.Limits = over.limits })
			out, err := h.try(over.script)
			require.Regexp(h, "tools.exec.limits."+key+"|No space left", fmt.Sprint(out, err))
		}
	})
}

func TestACommandWithoutKeysLeavesNoCertificate(t *testing.T) {
	atEachLevel(t, func(h *host) {
		require.Empty(h, h.works("ls -A $TMPDIR"))
		h.Chdir(h.TempDir())
		h.Unconfined = true
		h.works("true")
		left, err := os.ReadDir(".")
		require.NoError(h, err)
		require.Empty(h, left)
	})
}
