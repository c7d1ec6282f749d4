package config

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
)

func TestWindowsVariablesAnswerToUnixNames(t *testing.T) {
	vars := setting.Vars{"Path": `C:\Windows`, "USERPROFILE": `C:\Users\me`}
	addUnixNames(vars)
	require.Equal(t, `C:\Windows`, vars.Get("PATH"))
	require.Equal(t, `C:\Users\me`, vars.Get("HOME"))
}
