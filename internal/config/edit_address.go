package config

import (
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/gateway"
)

// AddressChanges returns the changes that give the gateway a public address, or take it away
// if that is empty. acme has the gateway get its own certificate.
func (c *Config) AddressChanges(address string, acme bool) (changes []Change, err error) {
	if address != "" && !strings.Contains(address, "://") {
		address = "https://" + address
	}
	origin := gateway.Origin(address)
	if err := origin.Validate(); err != nil {
		return nil, err
	}
	if acme != c.Gateway.ACME.Enabled {
		changes = append(changes, Change{[]string{"gateway", "acme", "enabled"}, strconv.FormatBool(acme)})
	}
	return append(changes, SetString(string(origin), "gateway", "publicOrigin")), nil
}
