package netguard

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/chela-agent/chela/internal/base/lazy"
)

// numeric matches what browsers and libc read as an IPv4 address, such as 2130706433
// or 0x7f.1.
var numeric = lazy.Regexp(`(^|\.)(\d+|0x[0-9a-f]*)$`)

var schemed = lazy.Regexp(`^[^/?#]*://`)

// notInQuery matches what browsers escape in a query, and net/url sends as it is.
var notInQuery = lazy.Regexp(`[^!-~]|["<>]`)

// ParseURL reads a web address, to which it adds https:// if it has no scheme. The
// host comes back in ASCII, so that the owner cannot mistake it for another.
func ParseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !schemed().MatchString(text) {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errors.New("only http and https addresses can be opened; write one as https://example.com/page")
	}
	address.RawQuery = notInQuery().ReplaceAllStringFunc(address.RawQuery, url.PathEscape)
	host := address.Hostname()
	if _, err := netip.ParseAddr(host); err == nil {
		return address, nil
	}
	ascii, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false)).ToASCII(host)
	name, ok := Host(ascii)
	if err != nil || !ok || numeric().MatchString(name) {
		return nil, fmt.Errorf("%q is not a host; write a name, or an IP address in its usual form", host)
	}
	address.Host = name + strings.TrimPrefix(address.Host, host)
	return address, nil
}
