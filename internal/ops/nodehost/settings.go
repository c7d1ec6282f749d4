// Package nodehost is `chela node`: it lends a machine to a gateway that runs elsewhere, as far as
// that machine's own settings allow. It takes no setting from the gateway.
package nodehost

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// Folder is the node's own, in Chela's home.
const Folder = "node"

const settingsFile = "node.json"

// The ways to run commands.
const (
	// Sandboxed commands are not offered where there is no sandbox.
	Sandboxed  = "sandbox"
	Off        = "off"
	Unconfined = "unconfined"
)

// Settings are the content of node.json.
type Settings struct {
	Gateway string `json:"gateway"`
	// CA is a file of certificates that vouch for the gateway, in place of the system's.
	CA       string                  `json:"ca,omitzero"`
	Name     string                  `json:"name,omitzero"`
	Commands string                  `json:"commands"`
	Read     []string                `json:"read"`
	Write    []string                `json:"write"`
	Hosts    []netguard.HostPattern  `json:"hosts"`
	Ranges   []netguard.AddressRange `json:"ranges"`
}

// LoadSettings returns those of a home folder, or the defaults.
func LoadSettings(home string) (Settings, error) {
	s, file := Settings{Commands: Sandboxed}, filepath.Join(home, Folder, settingsFile)
	text, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	root, err := json5.Parse(file, text)
	if err != nil {
		return s, err
	}
	if err := codec.UnmarshalStrict([]byte(plainJSON(root)), &s); err != nil {
		return s, fmt.Errorf("%s: %w; its keys are gateway, ca, name, commands, read, write, hosts and ranges", file, err)
	}
	return s, nil
}

// plainJSON writes a value without the liberties of JSON5.
func plainJSON(n *json5.Node) string {
	quoted := func(text string) string {
		data, _ := codec.Marshal(text) // Text always encodes.
		return string(data)
	}
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, plainJSON(item))
	}
	for _, m := range n.Members {
		parts = append(parts, quoted(m.Key)+":"+plainJSON(m.Value))
	}
	switch n.Kind {
	case json5.Object:
		return "{" + strings.Join(parts, ",") + "}"
	case json5.Array:
		return "[" + strings.Join(parts, ",") + "]"
	case json5.String:
		return quoted(n.Text)
	}
	return json5.Format(n, "")
}

// Save writes the settings.
func (s Settings) Save(home string) error {
	return writeJSON(filepath.Join(home, Folder, settingsFile), s)
}

// writeJSON writes a file that only this user can read.
func writeJSON(file string, v any) error {
	data, err := codec.MarshalIndent(v)
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(file), 0o700)); err != nil {
		return err
	}
	return textfile.Write(file, append(data, '\n'))
}

func (s *Settings) check() (err error) {
	if !slices.Contains([]string{Sandboxed, Off, Unconfined}, s.Commands) {
		return fmt.Errorf("commands is %q; give sandbox, off or unconfined", s.Commands)
	}
	for _, dir := range slices.Concat(s.Read, s.Write) {
		if !filepath.IsAbs(dir) && dir != "~" && !strings.HasPrefix(dir, "~/") {
			return fmt.Errorf("the folder %q could be anywhere; give its whole path, or start it with ~/", dir)
		}
	}
	for i := range s.Hosts {
		err = errors.Join(err, s.Hosts[i].Validate())
	}
	for i := range s.Ranges {
		err = errors.Join(err, s.Ranges[i].Validate())
	}
	return err
}

// socketURL returns the gateway's WebSocket, given its address as people write it.
func socketURL(address string) (string, error) {
	if address = strings.TrimSpace(address); address == "" {
		return "", errors.New("no gateway is set; give its address once, as in `chela node https://chela.example.com`")
	}
	bare := !strings.Contains(address, "://")
	if bare && !strings.ContainsAny(address, ".:") && address != "localhost" {
		return "", fmt.Errorf("%q is neither a command of `chela node` nor an address like https://chela.example.com", address)
	} else if bare {
		address = "wss://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery+u.Fragment != "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
		return "", errors.New("that is not a gateway's address; write it like https://chela.example.com, without a token")
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // A name gives an address that is no loopback.
	local := ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
	u.Scheme, u.Path = strings.Replace(u.Scheme, "http", "ws", 1), cmp.Or(u.Path, "/")
	if bare && local {
		u.Scheme = "ws"
	}
	if u.Scheme == "ws" && !local {
		return "", fmt.Errorf("without TLS, anyone on the way to %s could run commands here; give the gateway an https address with `chela address`, or reach it through an SSH tunnel to 127.0.0.1", u.Host)
	}
	return u.String(), nil
}
