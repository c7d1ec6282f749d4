package openclaw

import (
	"cmp"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// accountsOf returns a service's own keys, and then its further accounts.
func (im *importer) accountsOf(service string) (accounts []*json5.Node) {
	if own := at(im.theirs, "channels", service); own != nil && own.Kind == json5.Object {
		accounts = append(accounts, own)
		for _, m := range membersAt(own, "accounts") {
			accounts = append(accounts, m.Value)
		}
	}
	return accounts
}

// fillFromVariables writes into a service's keys what OpenClaw takes from the environment.
func (im *importer) fillFromVariables(service string, variables map[string]string) {
	own := at(im.theirs, "channels", service)
	for _, key := range slices.Sorted(maps.Keys(variables)) {
		if value := im.vars.all[variables[key]]; own != nil && at(own, key) == nil && value != "" {
			put(own, text(value), key)
		}
	}
}

// translateSignal turns each account's transport, in its present or its earlier form, into httpUrl or the program's keys.
func (im *importer) translateSignal() {
	accounts := im.accountsOf("signal")
	// A further account inherits the earlier keys, but not a transport.
	apart := len(accounts) > 1 && at(accounts[0], "transport") != nil
	for _, account := range accounts {
		transport := take(account, "transport")
		kind, address := textAt(transport, "kind"), cmp.Or(textAt(transport, "url"), textAt(take(account, "httpUrl")))
		host, port := cmp.Or(textAt(take(account, "httpHost")), "127.0.0.1"), cmp.Or(textAt(take(account, "httpPort")), "8080")
		autoStart := textAt(take(account, "autoStart"))
		if autoStart == "false" && address == "" {
			address = "http://" + net.JoinHostPort(host, port)
		}
		put(account, at(transport, "cliPath"), "cliPath")
		put(account, at(transport, "configPath"), "configPath")
		switch mode := textAt(take(account, "apiMode")); {
		case kind == "container" || mode == "container":
			put(account, boolean("false"), "enabled")
			im.warn("A Signal account is turned off, since Chela does not speak to signal-cli-rest-api. See docs/channels/signal.md.")
		case address != "" && kind != "managed-native" && autoStart != "true":
			put(account, text(address), "httpUrl")
		}
	}
	if apart && at(accounts[0], "accounts", "default", "httpUrl") == nil {
		put(accounts[0], take(accounts[0], "httpUrl"), "accounts", "default", "httpUrl")
	}
	if len(accounts) > 0 && at(accounts[0], "configPath") == nil {
		// The number stays linked where signal-cli keeps it by itself.
		put(accounts[0], text(filepath.Join(cmp.Or(im.vars.all["XDG_DATA_HOME"], "~/.local/share"), "signal-cli")), "configPath")
	}
}

// translateMattermost gives each group the mention rule that OpenClaw has for a whole account.
func (im *importer) translateMattermost() {
	im.fillFromVariables("mattermost", map[string]string{"baseUrl": "MATTERMOST_URL"})
	accounts := im.accountsOf("mattermost")
	for _, account := range accounts {
		mode, required := textAt(account, "chatmode"), textAt(take(account, "requireMention"))
		if mode != "onchar" {
			take(account, "chatmode")
		}
		if mode != "onmessage" && (mode != "" || required != "false") {
			continue
		}
		if cmp.Or(textAt(account, "groupPolicy"), textAt(accounts[0], "groupPolicy")) == "open" && at(account, "groups", "*") == nil {
			put(account, &json5.Node{Kind: json5.Object}, "groups", "*")
		}
		for _, group := range membersAt(account, "groups") {
			if at(group.Value, "requireMention") == nil {
				put(group.Value, boolean("false"), "requireMention")
			}
		}
	}
}

func (im *importer) translateIRC() {
	im.fillFromVariables("irc", map[string]string{
		"host": "IRC_HOST", "port": "IRC_PORT", "tls": "IRC_TLS", "nick": "IRC_NICK", "username": "IRC_USERNAME", "realname": "IRC_REALNAME",
	})
	for i, account := range im.accountsOf("irc") {
		if i == 0 && at(account, "channels") == nil {
			for name := range strings.FieldsFuncSeq(im.vars.all["IRC_CHANNELS"], func(r rune) bool { return r == ',' }) {
				extend(account, []*json5.Node{text(strings.TrimSpace(name))}, "channels")
			}
		}
		for _, holder := range []*json5.Node{account, at(account, "nickserv")} {
			file := textAt(take(holder, "passwordFile"))
			if file == "" {
				continue
			}
			if password, err := textfile.Read(im.locate(file)); err == nil {
				put(holder, text(strings.TrimSpace(password)), "password")
			} else {
				put(account, boolean("false"), "enabled")
				im.warn("An IRC account is turned off, since its password cannot be read: %v.", err)
			}
		}
	}
}
