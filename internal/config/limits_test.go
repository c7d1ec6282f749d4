package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFilesPastALimitAreRefused(t *testing.T) {
	var keys strings.Builder
	for i := range maxKeys + 1 {
		fmt.Fprintf(&keys, "k%d: '',", i)
	}
	large, many := strings.Repeat(" ", maxFileBytes+1), func(file string) string { return "{$include: [" + strings.Repeat("'"+file+"',", 40) + "]}" }
	for want, files := range map[string]map[string]string{
		"chela.json is larger than 4 MiB": {FileName: large},
		".env is larger than 4 MiB":       {EnvName: large},
		"more than 10000 keys":            {FileName: "{env: {" + keys.String() + "}}"},
		"more than 1000 times":            {FileName: many("a"), "a": many("b"), "b": "{}"},
	} {
		home := t.TempDir()
		for name, text := range files {
			require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
		}
		_, err := Load(home, nil)
		require.ErrorContains(t, err, want)
	}
}
