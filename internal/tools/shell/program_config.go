package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// github is the program whose login is found without any config.
const github = "gh"

// A Program is one that the owner's commands can use with the owner's login.
type Program struct {
	// Allow has the calls that need no approval.
	Allow []Family `json:"allow"`
	// Token is the login, TokenEnv the variable from which the program takes it, and Hosts where it goes.
	Token    setting.Secret         `json:"token"`
	TokenEnv string                 `json:"tokenEnv"`
	Hosts    []netguard.HostPattern `json:"hosts"`
}

func (p Program) withDefaults(name string) Program {
	if name == github {
		p.TokenEnv = cmp.Or(p.TokenEnv, "GH_TOKEN")
		if len(p.Hosts) == 0 {
			p.Hosts = []netguard.HostPattern{"github.com", "api.github.com", "uploads.github.com"}
		}
	}
	return p
}

var programName = lazy.Regexp(`^\w[\w.-]*$`)

// Validate implements [setting.Validator].
func (e *Config) Validate() error {
	for name, p := range e.Programs {
		switch {
		case !programName().MatchString(name):
			return fmt.Errorf(`programs: %q is not a program's name; write it as "gh", with no folder or arguments`, name)
		case name == "git" || runners().MatchString(name):
			return fmt.Errorf("programs: %s runs other code, so its arguments do not say what it does with a login; leave it out", name)
		case (name != github || len(p.Hosts) > 0) && (p.Token == "" || len(p.Hosts) == 0 || p.withDefaults(name).TokenEnv == ""):
			return fmt.Errorf("programs.%s needs a token, the tokenEnv from which the program takes it, and the hosts to which it goes", name)
		}
	}
	return nil
}

// A Family is the first arguments of a program, and "*" if any may follow.
type Family string

// Validate implements [setting.Validator].
func (f *Family) Validate() error {
	words := strings.Fields(string(*f))
	if len(words) == 0 || strings.Contains(strings.TrimSuffix(" "+strings.Join(words, " "), " *"), "*") || words[0] == github {
		return fmt.Errorf(`%q is not a family of commands; write the words after the program's name, with * only as the last, as in "pr *"`, *f)
	}
	return nil
}

func (f Family) covers(args []string) bool {
	words := strings.Fields(string(f))
	if last := len(words) - 1; words[last] == "*" {
		words, args = words[:last], args[:min(last, len(args))]
	}
	return slices.Equal(words, args)
}
