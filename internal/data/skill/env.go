package skill

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/secret"
)

var (
	// secretVariable matches a name that ends in a word for a secret. AUTHOR and TOKEN_URL do not.
	secretVariable = lazy.Regexp(`(?i)(KEYS?|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|COOKIES?|(^|_)(PASS|PWD|PAT|AUTH|DSN|JWT|BEARER))(_?\d+)?$|(^|_)SECRET_KEY_`)
	// plainValue matches what is no secret under any name: a path, a switch or a small number.
	plainValue = lazy.Regexp(`^(~?(/[\w. -]+)*/[\w -]*\.\w+|~(/[\w. -]+)+|/(etc|home|opt|root|run|usr|var|Users)(/[\w. -]+)+|(?i:true|false|yes|no|on|off|none)|\d{0,3})$`)
	// withPassword matches an address that has one.
	withPassword = lazy.Regexp(`://[^/@\s]*:[^/@\s]+@`)
)

// isSecret reports whether a variable of the entry's env is kept from commands, as its apiKey is.
func (e EntryConfig) isSecret(name string) bool {
	value := string(e.Env[name])
	if slices.Contains(e.ReadableEnv, name) {
		return false
	}
	return secretVariable().MatchString(name) && !plainValue().MatchString(value) || withPassword().MatchString(value) || len(secret.Keys(value)) > 0
}

// withheld names the secret variables that commands cannot use, since they have no hosts.
func (e EntryConfig) withheld() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.Env)), func(name string) bool { return len(e.Hosts) > 0 || !e.isSecret(name) })
}

// withheldFix says how a withheld variable of a skill's entry can be used.
func withheldFix(entry, name string) string {
	return fmt.Sprintf("set skills.entries.%s.hosts to where the secret %s may be sent, or list it in .readableEnv to let the model read it", entry, name)
}
