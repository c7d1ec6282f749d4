package config

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWindowsVariablesAnswerToUnixNames(t *testing.T) {
	vars := Vars{"Path": `C:\Windows`, "USERPROFILE": `C:\Users\me`}
	vars.addUnixNames()
	require.Equal(t, `C:\Windows`, vars.Get("PATH"))
	require.Equal(t, `C:\Users\me`, vars.Get("HOME"))
}
