//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/need"
)

func TestMktempStaysInTheCommandsOwnFolder(t *testing.T) {
	// Like that of macOS in the sandbox, this mktemp does not see TMPDIR and cannot use its own choice.
	system, temp := filepath.Join(t.TempDir(), "mktemp"), filepath.Join(t.TempDir(), "my temp")
	require.NoError(t, os.Mkdir(temp, 0o700))
	require.NoError(t, os.WriteFile(system, []byte("#!/bin/sh\nTMPDIR=/no/such/folder exec "+need.Program(t, "mktemp")+` "$@"`), 0o700))
	environ, err := wrapMktemp(system, temp, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + temp})
	require.NoError(t, err)
	for script, want := range map[string]string{
		`mktemp`:                         `/tmp\.\w{10}`,
		`cd "$(mktemp -d)" && pwd`:       `/tmp\.\w{10}`,
		`ls -dF "$(mktemp --directory)"`: `/tmp\.\w{10}/`,
		`ls -dF "$(mktemp -dt "a b")"`:   `/a b\.\w{10}/`,
		`mktemp "$TMPDIR/own.XXXX"`:      `/own\.\w{4}`,
		`unset TMPDIR; mktemp`:           `/tmp\.\w{10}`,
	} {
		cmd := exec.Command("/bin/sh", "-c", script)
		cmd.Env = environ
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", script, out)
		require.Regexp(t, "^"+regexp.QuoteMeta(temp)+want+"$", strings.TrimSpace(string(out)), script)
	}
}

func TestSeatbeltOpensNoTerminalOfTheUsers(t *testing.T) {
	require.Contains(t, seatbeltBase, `(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))`)
	for rule := range strings.Lines(seatbeltBase) {
		if strings.Contains(rule, "/dev/ttys") && strings.Contains(rule, "file-read") {
			require.Contains(t, rule, `(extension "com.apple.sandbox.pty")`)
		}
	}
}
