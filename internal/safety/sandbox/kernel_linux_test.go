package sandbox

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyANewKernelIsTrustedToEndTheBrokersWait(t *testing.T) {
	for release, want := range map[string]bool{"5.14.0-611.el9.x86_64": false, "6.8.0-45-generic": false, "": false, "6.11.0": true, "7.0-rc1": true} {
		require.Equal(t, want, endsWaits(release), release)
	}
}
