package shell

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// clients are programs that go to the network: always, or with one of these subcommands.
var clients = map[string]string{
	"curl": "", "wget": "",
	"git": "clone fetch pull push ls-remote", "go": "get install", "cargo": "add fetch install update",
	"pip": "install download", "pip3": "install download", "pipx": "install", "uv": "add sync pip",
	"npm": "install i ci add", "pnpm": "install i add", "yarn": "install add", "gem": "install",
}

// clientArgs returns the arguments of a call that goes to the network.
func clientArgs(call []word) (program string, args []word, ok bool) {
	program, args = path.Base(call[0].text), call[1:]
	if strings.HasPrefix(program, "python") && len(args) > 1 && args[0].text == "-m" {
		program, args = args[1].text, args[2:]
	}
	subcommands, ok := clients[program]
	if subcommands == "" {
		return program, args, ok
	}
	for len(args) > 1 && strings.HasPrefix(args[0].text, "-") {
		if args[0].text == "-C" || args[0].text == "-c" {
			args = args[1:]
		}
		args = args[1:]
	}
	return program, args, len(args) > 0 && slices.Contains(strings.Fields(subcommands), args[0].text)
}

func (s script) usesNetwork() bool {
	return slices.ContainsFunc(s.calls, func(call []word) bool {
		program, args, ok := clientArgs(call)
		return ok && (clients[program] != "" || len(addresses(program, args)) > 0 || slices.ContainsFunc(args, func(w word) bool { return !w.whole }))
	})
}

// hosts returns the hosts that the script plainly goes to.
func (s script) hosts() (hosts []string) {
	for _, call := range s.calls {
		if program, args, ok := clientArgs(call); ok {
			hosts = append(hosts, addresses(program, args)...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

var (
	// textOption matches the options whose value is data, even if it looks like an address.
	textOption = lazy.Regexp(`^(-[a-zA-Z]*[dHFeAbuwoTXU]|--(data.*|json|form.*|header|referer|user.*|cookie|post-.*|body-.*|write-out|output.*|url-query))$`)
	// switches matches the options known to take no value, after which a bare name is a host.
	switches  = lazy.Regexp(`^(-[sSfLkivqI46]+|-q?O-|--(silent|fail|location|quiet|url))$`)
	authority = lazy.Regexp(`^https?://[^/?#]*`)
)

func addresses(program string, args []word) (hosts []string) {
	previous := ""
	for _, arg := range args {
		text, option := arg.text, previous
		previous = text
		if strings.HasPrefix(text, "--") {
			option, text, _ = strings.Cut(text, "=")
		}
		fetcher := clients[program] == ""
		if fetcher && textOption().MatchString(option) {
			continue
		}
		bare := fetcher && !strings.Contains(text, "://") && (!strings.HasPrefix(option, "-") || switches().MatchString(option))
		text = strings.TrimPrefix(text, "git+")
		if bare {
			text = "http://" + text
		}
		start := authority().FindString(text)
		address, err := url.Parse(start)
		if err != nil || start == text && !arg.whole {
			// The host is not known until the command runs.
			continue
		}
		if host, ok := netguard.Host(address.Hostname()); ok && (!bare || strings.Contains(host, ".")) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
