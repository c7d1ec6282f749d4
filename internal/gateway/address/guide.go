package address

import (
	"fmt"
	"strconv"

	"github.com/chela-agent/chela/internal/gateway"
)

// guide lists the ways to an address, easiest first, with this gateway's own port.
func guide(c gateway.Config) string {
	local, tailscale := fmt.Sprint("127.0.0.1:", c.Port), strconv.Itoa(c.Port)
	if c.TLS.Enabled {
		local, tailscale = "https://"+local, "https+insecure://"+local
	}
	return fmt.Sprintf(`There are three ways to an https address. Everything in a chat works without one.

1. Tailscale Serve, for your own devices only. It needs no domain and no open port.
   Install Tailscale here and on the phone, and run on this machine:
     tailscale serve --bg %[1]s
   It prints the address, which ends in ts.net.

2. A reverse proxy, if you have a domain that points here. With Caddy:
     caddy reverse-proxy --from chela.example.org --to %[2]s
   Any other must pass WebSockets, and set X-Forwarded-Proto and X-Forwarded-For.

3. A certificate from Let's Encrypt, by ACME, with no other program. Point a domain at this
   machine, and let port 443 through from the internet to its port %[3]d.`, tailscale, local, c.ACME.Port)
}
