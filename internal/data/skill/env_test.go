package skill

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/testkit/samplekey"
)

func TestOnlySecretVariablesAreWithheld(t *testing.T) {
	e := EntryConfig{ReadableEnv: []string{"PGPASSWORD"}, Env: map[string]setting.Secret{
		"API_KEY_2": "abc1", "DATABASE_URL": "postgres://me:word@db.test/x", "GH": setting.Secret(samplekey.GitHub("a")),
		"MAIL_PASS": "4711", "S3_SECRET": "/abc/DEF123", "apiToken": "some words",

		"AUTHOR": "Ann", "COMPASS": "north", "GOOGLE_APPLICATION_CREDENTIALS": "/srv/google.json", "KEYBOARD": "dvorak", "MAX_TOKENS": "4096",
		"NOTION_DATABASE_ID": setting.Secret(samplekey.Random("a", samplekey.Hex, 32)), "PGPASSWORD": "word", "SSH_KEY": "~/.ssh/id",
		"TOKEN_URL": "https://a.test:8443/token", "UNITS": "metric", "USE_AUTH": "true",
	}}
	require.Equal(t, []string{"API_KEY_2", "DATABASE_URL", "GH", "MAIL_PASS", "S3_SECRET", "apiToken"}, e.withheld())
	require.NoError(t, e.Validate())
	e.Hosts, e.ReadableEnv = []KeyHost{"a.test"}, []string{"PGPASWORD"}
	require.Empty(t, e.withheld())
	require.ErrorContains(t, e.Validate(), `env has no "PGPASWORD"`)
}
