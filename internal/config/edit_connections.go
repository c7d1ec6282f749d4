package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/personal/connection"
)

// ConnectionChanges returns the changes that write a connection, and the variables that hold
// its secrets. name chooses the name of each, given the usual one.
func ConnectionChanges(id string, c connection.Config, name func(usual string) string) (changes []Change, vars setting.Vars) {
	values := map[string]string{
		"kind": string(c.Kind), "url": c.URL, "person": c.Person, "username": c.Username, "address": c.Address, "smtp": c.SMTP,
		"oauth.tokenUrl": c.OAuth.TokenURL, "oauth.clientId": c.OAuth.ClientID,
	}
	for key, value := range values {
		values[key] = reference().ReplaceAllString(value, "$$$0") // What a server or a person gave names no variable.
	}
	vars = setting.Vars{}
	for key, value := range c.Secrets() {
		variable := name(connection.SecretVariable(id, key))
		vars[variable], values[key] = value, "${"+variable+"}"
	}
	changes = []Change{{Path: []string{"connections", id}, Literal: "{}"}}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			changes = append(changes, SetString(values[key], append([]string{"connections", id}, strings.Split(key, ".")...)...))
		}
	}
	return changes, vars
}
