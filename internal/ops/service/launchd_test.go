package service

import (
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// slowLaunchctl keeps a label for three looks after its bootout, and then refuses one
// bootstrap. A kickstart of a job that is ending succeeds, and the job ends all the same.
const slowLaunchctl = `case $1 in
	enable) ;;
	bootout) [ -d loaded ] && rmdir loaded && mkdir -p ending/1/2 draining ;;
	print)
		if [ -d loaded ]; then printf '\tstate = running\n'
		elif rmdir ending/1/2 || rmdir ending/1 || rmdir ending; then printf '\tstate = SIGTERMed\n'
		else exit 113; fi 2>/dev/null ;;
	kickstart) [ -d loaded ] || [ -d ending ] ;;
	bootstrap)
		if [ -d ending ] || [ -d loaded ] || rmdir draining 2>/dev/null; then echo 'Bootstrap failed: 5: Input/output error'; exit 5; fi
		mkdir loaded ;;
	*) exit 64 ;;
esac`

func TestARestartWaitsForLaunchdToLetGoOfTheLabel(t *testing.T) {
	fakeProgram(t, "launchctl", slowLaunchctl)
	s := newService(t, "darwin")
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		require.NoError(t, s.Install(ctx))
		require.NoError(t, s.Start(ctx))
		require.NoError(t, s.Stop(ctx))
		require.Equal(t, unloaded, s.Status(ctx).State)
		require.NoError(t, s.Start(ctx))
		require.Equal(t, "running", s.Status(ctx).State)

		require.NoError(t, exec.Command("launchctl", "bootout").Run())
		require.NoError(t, s.Start(ctx))
		require.Equal(t, "running", s.Status(ctx).State, "a job that someone else was ending")
	})
}

func TestABootstrapThatKeepsFailingIsReported(t *testing.T) {
	fakeProgram(t, "launchctl", `[ $1 = enable ] || { echo 'Bootstrap failed: 5: Input/output error'; exit 5; }`)
	s := newService(t, "darwin")
	synctest.Test(t, func(t *testing.T) {
		require.NoError(t, s.Install(t.Context()))
		require.ErrorContains(t, s.Start(t.Context()), "Bootstrap failed: 5")
	})
}
