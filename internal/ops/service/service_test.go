package service

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/need"
)

func newService(t *testing.T, system string) *Service {
	user := t.TempDir()
	program := filepath.Join(user, "my 100% <bin> & co")
	require.NoError(t, os.WriteFile(program, nil, 0o700))
	s, err := New(Options{OS: system, UserHome: user, Home: filepath.Join(user, `a "home" %h`), Program: program, Path: "/bin", StopTimeout: 35 * time.Second})
	require.NoError(t, err)
	return s
}

// fakeProgram puts a script first on the PATH.
func fakeProgram(t *testing.T, name, script string) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\ncd \""+dir+"\"\n"+script), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze := need.Program(t, "systemd-analyze")
	s := newService(t, "linux")
	file := filepath.Join(t.TempDir(), "chela.service")
	require.NoError(t, os.WriteFile(file, []byte(s.manager.definition()), 0o644))
	out, err := exec.Command(analyze, "verify", file).CombinedOutput()
	require.NoError(t, err, string(out))
	require.NotContains(t, string(out), "chela.service")
}

func TestAFailedInstallLeavesNoUnit(t *testing.T) {
	fakeProgram(t, "systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
	s := newService(t, "linux")
	require.ErrorContains(t, s.Install(t.Context()), "Failed to connect to bus\nLog in as this user")
	require.False(t, s.Status(t.Context()).Installed)
	require.ErrorContains(t, s.Start(t.Context()), "chela gateway install")
}

func TestLaunchdLoadsAndUnloadsOnce(t *testing.T) {
	// Like launchctl, this refuses to load twice, and to act on what is not loaded.
	fakeProgram(t, "launchctl", `case $1 in
		enable) ;;
		bootstrap) [ -f "$3" ] && mkdir loaded ;;
		bootout) rmdir loaded ;;
		kickstart|print) [ -d loaded ] && printf '\tstate = running\n\tpid = 1\n' ;;
		*) exit 64 ;;
	esac`)
	s, ctx := newService(t, "darwin"), t.Context()
	require.NoError(t, s.Install(ctx))
	for _, step := range []func() error{func() error { return s.Stop(ctx) }, func() error { return s.Start(ctx) }} {
		require.NoError(t, step())
		require.NoError(t, step())
	}
	status := s.Status(ctx)
	require.Equal(t, Status{File: status.File, Installed: true, State: "running"}, status)

	var plist struct {
		Arguments []string `xml:"dict>array>string"`
		Variables []string `xml:"dict>dict>string"`
	}
	require.NoError(t, xml.NewDecoder(strings.NewReader(s.manager.definition())).Decode(&plist))
	require.Equal(t, []string{s.Program, "gateway", "--quiet"}, plist.Arguments)
	require.Equal(t, []string{s.Home, "/bin"}, plist.Variables)

	require.NoError(t, s.Uninstall(ctx))
	require.NoFileExists(t, status.File)
}
