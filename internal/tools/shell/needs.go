package shell

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/safety/netguard"
	"github.com/chela-agent/chela/internal/safety/sandbox/proxy"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

func (s *shell) needs(_ context.Context, t *turn.Turn, args execArgs) ([]tool.Need, error) {
	j, err := s.plan(t, args)
	switch {
	case err != nil:
		return nil, err
	case j.outside != "":
		return []tool.Need{{Action: j.describe(j.outside), Grant: s.grant(j)}}, nil
	}
	// Asking first spares a run that the proxy would cut short. It is the proxy that enforces.
	return j.hostNeeds(slices.DeleteFunc(j.script.hosts(), func(host string) bool {
		address, err := netip.ParseAddr(host)
		return host == "localhost" || err == nil && !s.Guard.For(t.Role).Permits(address) || listed(s.Hosts, host) ||
			slices.ContainsFunc(j.Keys, func(k proxy.Key) bool { return k.Reaches(host, true) })
	})), nil
}

func listed(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return netguard.Matches(pattern, host) })
}

// hostNeeds shows the command once, after the last host.
func (j *job) hostNeeds(hosts []string) (needs []tool.Need) {
	for i, host := range hosts {
		action := "connect to " + host + " for the rest of this conversation, which lets commands send it what they can read"
		if i == len(hosts)-1 {
			action += ", in order to " + j.describe("in the sandbox")
		}
		needs = append(needs, tool.Need{Action: action, Grant: tool.HostGrant(host), Lasting: true})
	}
	return needs
}

// describe shows all that decides what the command does.
func (j *job) describe(where string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "run this %s, in %q", where, j.Workdir)
	for _, name := range slices.Sorted(maps.Keys(j.execArgs.Env)) {
		fmt.Fprintf(&text, ", with %q", name+"="+j.execArgs.Env[name])
	}
	text.WriteString(":\n")
	for _, r := range j.Command {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			text.WriteRune(r)
		} else {
			// Such a character could hide or reorder what the owner reads.
			text.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return text.String()
}
