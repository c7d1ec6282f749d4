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

func (s *shell) needs(ctx context.Context, t *turn.Turn, args execArgs) ([]tool.Need, error) {
	if c, err := s.forNode(t, args); err != nil {
		return nil, err
	} else if c != nil {
		return s.Nodes.Needs(t, *c)
	}
	j, err := s.plan(t, args)
	switch {
	case err != nil:
		return nil, err
	case j.outside != "":
		return []tool.Need{{Action: j.describe(j.outside), Grant: s.grant(j)}}, nil
	}
	needs := s.folderNeeds(j)
	if j.login != nil {
		needs = append(needs, j.login.needs(j)...)
	}
	if len(needs) > 0 {
		return needs, nil
	}
	// Asking first spares a run that the proxy would cut short. It is the proxy that enforces.
	return j.withCommand(s.networkNeeds(ctx, j)), nil
}

// networkNeeds returns what a command plainly needs and does not have, for one question.
func (s *shell) networkNeeds(ctx context.Context, j *job) (needs []tool.Need) {
	t, hosts := j.turn, j.script.hosts()
	closed := func(host string) bool {
		address, err := netip.ParseAddr(host)
		return host == "localhost" || err == nil && !s.Guard.For(t.Role).Permits(address)
	}
	open := func(host string) bool {
		return listed(s.Hosts, host) || s.Granted(t, tool.HostGrant(host)) || slices.ContainsFunc(j.Keys, func(k proxy.Key) bool { return k.Reaches(host, true) })
	}
	if j.hasLogins() {
		fetched, pushes := s.remotes(ctx, j)
		for _, r := range fetched {
			hosts = append(hosts, r.Host)
			// A public repository needs no login over HTTP, so this alone is no reason to ask.
			if need := readNeed(r); t.Outside.Seen() && !closed(r.Host) && (r.Scheme == "ssh" || !open(r.Host)) && !s.mayRead(t, r) && !slices.Contains(needs, need) {
				needs = append(needs, need)
			}
		}
		for _, p := range pushes {
			hosts = append(hosts, p.to.Host)
			need := p.need()
			need.Within = onceGrant(need.Scope)
			if !closed(p.to.Host) && !s.allowedForGood(t, p) {
				needs = append(needs, need)
			}
		}
	}
	slices.Sort(hosts)
	return append(hostNeeds(slices.DeleteFunc(slices.Compact(hosts), func(host string) bool { return closed(host) || open(host) })), needs...)
}

func listed(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return netguard.Matches(pattern, host) })
}

func hostNeeds(hosts []string) (needs []tool.Need) {
	for _, host := range hosts {
		action := "connect to " + host + " for the rest of this conversation, which lets commands send it what they can read"
		needs = append(needs, tool.Need{Action: action, Grant: tool.HostGrant(host), Lasting: true})
	}
	return needs
}

// withCommand shows the command once, after the last need.
func (j *job) withCommand(needs []tool.Need) []tool.Need {
	if len(needs) > 0 {
		needs[len(needs)-1].Action += ", in order to " + j.describe("in the sandbox")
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
