package shell

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/turn"
)

func TestTheOwnersRegistriesAreGivenWithoutTheirLogins(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".pip"), 0o700))
	for name, text := range map[string]string{
		".npmrc":        "; registry=https://old.test/\r\nregistry=https://npm.test/\r\n@corp:registry = \"https://corp.test/Zx81kQ0pLm27Tt9a/npm/\"\r\n//npm.test/:_authToken=secret\r\n",
		".pip/pip.conf": "[global]\nindex-url = https://me:secret@pypi.test:8443/simple?key=secret\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	s := &shell{}
	s.Homes, s.Grants = t.TempDir(), &backend.Grants{UserHome: home}
	given := func(role turn.Role) map[string]string {
		c, j := sandbox.Command{Env: map[string]string{}}, &job{turn: &turn.Turn{}}
		j.turn.Role = role
		require.NoError(t, s.giveRegistries(&c, j))
		for variable, path := range c.Env {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			c.Env[variable] = string(text)
		}
		return c.Env
	}
	require.Equal(t, map[string]string{
		"NPM_CONFIG_GLOBALCONFIG": "registry = https://npm.test/\n@corp:registry = https://corp.test/hidden/npm/\n",
		"PIP_CONFIG_FILE":         "[global]\nindex-url = https://pypi.test:8443/simple\n",
	}, given(turn.Owner))
	require.Empty(t, given("member"))
}
