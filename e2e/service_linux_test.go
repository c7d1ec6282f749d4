package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/home"
)

// systemctl runs a unit as systemd would: as last reloaded, and with only its own variables.
const systemctl = `#!/bin/sh
[ "$1" = --user ] || exit 1
cd "$HOME" || exit
alive() { [ -f pid ]; }
case $2 in
daemon-reload) rm -rf loaded; cp -r .config/systemd/user loaded ;;
enable) [ -f "loaded/$3" ] && touch enabled ;;
disable) rm enabled ;;
is-active) if alive; then echo active; else echo inactive; exit 3; fi ;;
start) alive && exit
	[ -f "loaded/$3" ] || exit 5
	(eval "env -i HOME=\"\$HOME\" $(sed -n 's/^Environment=//p' "loaded/$3" | tr '\n' ' ') $(sed -n 's/^ExecStart=//p' "loaded/$3") &"
	echo $! >pid; wait; rm pid) >/dev/null 2>&1 & ;;
stop) if alive; then kill "$(cat pid)"; fi; while alive; do sleep 0.02; done ;;
*) exit 1 ;;
esac
`

func TestTheGatewayRunsAsAService(t *testing.T) {
	in := newInstall(t, `gateway: { auth: { token: "${MY_TOKEN}" } }`)
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "systemctl"), []byte(systemctl), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(bin, "loginctl"), []byte("#!/bin/sh\necho Linger=no\n"), 0o700))
	in.env = append(in.env, "PATH="+bin+":"+os.Getenv("PATH"), "MY_TOKEN=only-in-the-shell")
	pid := func() int {
		holder, _ := home.FindHolder(in.home)
		return holder.PID
	}
	t.Cleanup(func() {
		if running := pid(); running != 0 {
			_ = syscall.Kill(running, syscall.SIGKILL)
		}
	})
	require.Contains(t, in.fail("gateway", "install"), "MY_TOKEN is not set")
	require.Contains(t, in.run("gateway", "status"), "not installed")

	in.write(".env", "MY_TOKEN=in-the-file-0123\n")
	require.Regexp(t, `(?s)active \(\S+/chela.service\).*running at http.*enable-linger`, in.run("gateway", "install"))
	first := pid()
	in.run("gateway", "restart")
	require.NotContains(t, []int{0, first}, pid())

	in.write(".env", "")
	require.Contains(t, in.fail("gateway", "restart"), "left as it is")
	require.Equal(t, "ok\n", in.run("health"))
	in.write(".env", "MY_TOKEN=in-the-file-0123\n")

	require.Regexp(t, `(?s)inactive.*not running`, in.run("gateway", "stop"))
	require.Contains(t, in.run("doctor", "--fix"), "Fixed: the service is installed, but no gateway runs")
	require.Regexp(t, `(?s)not installed.*not running`, in.run("gateway", "uninstall"))
}
