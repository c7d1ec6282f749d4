package proxy

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// A Repository is a git repository on a server. Its parts are safe to show to the owner, and to
// put into a request or a command line.
type Repository struct {
	// Scheme is "https", "http" or "ssh". Only the last has a User.
	Scheme, User, Host, Port, Path string
}

var (
	userName = lazy.Regexp(`^(\w[\w.+@-]{0,127})?$`)
	// repositoryPath has no character that a shell, a router or an option parser gives a meaning.
	repositoryPath = lazy.Regexp(`^[\pL\pN_~/.][\pL\pN_~/.+@= -]{0,511}$`)
	// shortAddress is git's "user@host:path".
	shortAddress = lazy.Regexp(`^(?:([^/:]+)@)?([^/:@\[]+|\[[^\]]+\]):([^:].*)$`)
)

// checked returns a repository in its one spelling, and whether it is well formed.
func (r Repository) checked() (_ Repository, ok bool) {
	r.Host, ok = netguard.Host(r.Host)
	r.Path = strings.TrimRight(r.Path, "/")
	if r.Port != "" {
		port, err := strconv.ParseUint(r.Port, 10, 16)
		r.Port, ok = strconv.FormatUint(port, 10), ok && err == nil && port > 0
	}
	if r.Scheme == "https" && r.Port == "443" || r.Scheme == "http" && r.Port == "80" {
		r.Port = ""
	}
	// Azure's short addresses write a space in this way.
	plain := repositoryPath().MatchString(r.Path) || r.Scheme == "ssh" && repositoryPath().MatchString(strings.ReplaceAll(r.Path, "%20", " "))
	return r, ok && userName().MatchString(r.User) && (plain || r.Path == "" && r.Scheme != "ssh") && !slices.Contains(strings.Split(r.Path, "/"), "..")
}

// ParseRepository reads an address as git does. It reports false for a folder, and for any
// protocol that the proxy does not carry.
func ParseRepository(address string) (Repository, bool) {
	if !strings.Contains(address, "://") {
		parts := shortAddress().FindStringSubmatch(address)
		if parts == nil {
			return Repository{}, false
		}
		return Repository{Scheme: "ssh", User: parts[1], Host: strings.Trim(parts[2], "[]"), Path: parts[3]}.checked()
	}
	u, err := url.Parse(address)
	if err != nil {
		return Repository{}, false
	}
	r := Repository{Scheme: u.Scheme, Host: u.Hostname(), Port: u.Port(), Path: u.Path}
	switch u.Scheme {
	case "http", "https":
	case "ssh", "git+ssh":
		r.Scheme, r.User = "ssh", u.User.Username()
		if strings.HasPrefix(r.Path, "/~") {
			r.Path = r.Path[1:]
		}
	default:
		return Repository{}, false
	}
	return r.checked()
}

// Authority returns the host, with the port if there is one.
func (r Repository) Authority() string {
	return strings.TrimSuffix(net.JoinHostPort(r.Host, r.Port), ":")
}

// String returns the address, which no other repository has.
func (r Repository) String() string {
	server := r.Authority()
	if r.User != "" {
		server = r.User + "@" + server
	}
	switch {
	case r.Scheme != "ssh" || strings.HasPrefix(r.Path, "/"):
		return r.Scheme + "://" + server + r.Path
	case r.Port != "":
		return "[" + server + "]:" + r.Path
	}
	return server + ":" + r.Path
}
